#include <talus/mlp/predictor.hpp>

#include "core/kokkos/allocate.hpp"
#include "mlp/model_data.hpp"

#include <fmt/format.h>

namespace talus {

detail::PackedNetwork::PackedNetwork(const mlp::Model& model, int max_width)
    : inputs(model.widths().front()), outputs(model.data_->schema.prediction_width()),
      widest(*std::max_element(model.widths().begin() + 1, model.widths().end())),
      activation(model.data_->schema.architecture.activation), loss(model.data_->schema.loss) {
  if (widest > max_width)
    throw Error(fmt::format("the network has a layer of {0} units, so it needs a Predictor<{0}>, "
                            "and not a Predictor<{1}>",
                            widest, max_width));
  const mlp::ModelData& data = *model.data_;
  const mlp::ColumnScaling& scaling = data.schema.scaling.inputs;
  std::vector<float> packed = scaling.mean;
  packed.insert(packed.end(), scaling.factor.begin(), scaling.factor.end());
  for (std::size_t layer = 0; layer < data.layers.size(); ++layer) {
    const std::size_t from = model.widths()[layer];
    const std::size_t to = model.widths()[layer + 1];
    const std::size_t first = packed.size();
    const std::span stored = elements_of(data.layers[layer]);
    packed.insert(packed.end(), stored.begin(), stored.end());
    for (std::size_t at = 0; at < from * to; ++at)
      packed[first + at % from * to + at / from] = stored[at];
  }
  values = copy_to_device(data.context.space(), "talus::mlp::predictor", packed);
  input_origin = copy_to_device(data.context.space(), "talus::mlp::origin", scaling.origin);
  output_origin = copy_to_device(data.context.space(), "talus::mlp::origin",
                                 data.schema.scaling.targets.origin);
  widths = copy_to_device(data.context.space(), "talus::mlp::widths", model.widths());
}

} // namespace talus
