#include <talus/mlp/predictor.hpp>

#include "core/kokkos/allocate.hpp"
#include "mlp/model_data.hpp"

#include <fmt/format.h>

namespace talus::detail {

PackedNetwork::PackedNetwork(const mlp::Model& model, int max_width)
    : inputs(model.widths().front()), outputs(data_of(model).schema.prediction_width()),
      loss(data_of(model).schema.loss) {
  if (const int widest = *std::max_element(model.widths().begin() + 1, model.widths().end());
      widest > max_width)
    throw Error(fmt::format("the network has a layer of {0} units, so it needs a Predictor<{0}>, "
                            "and not a Predictor<{1}>",
                            widest, max_width));
  const mlp::ModelData& data = data_of(model);
  const network::Layout layout = lay_out(data.schema.architecture.graph(), network::Keep::needed);
  input_row = layout.input_row;
  rows = layout.rows;
  std::vector<float> packed(layout.parameters);
  std::vector<Step> for_cells = layout.steps;
  for (std::size_t layer = 0; layer < data.layers.size(); ++layer) {
    const std::span stored = elements_of(data.layers[layer]);
    Step& step = for_cells[layer];
    std::ranges::copy(stored, packed.begin() + step.parameters);
    step.parameters = round_up(std::ssize(packed), line_floats);
    packed.resize(step.parameters + (step.inputs + std::int64_t{1}) * step.padded_units());
    for (std::int64_t unit = 0; unit < step.units; ++unit)
      for (std::int64_t i = 0; i <= step.inputs; ++i)
        packed[step.parameters + i * step.padded_units() + unit] =
            i < step.inputs ? stored[unit * step.inputs + i] : stored.last(step.units)[unit];
  }
  const auto copy = [&](const auto& values) {
    return copy_to_device(data.context.space(), "talus::mlp::predictor", values);
  };
  pack_steps = copy(layout.steps);
  cell_steps = copy(for_cells);
  parameters = copy(packed);
  const auto& [features, targets] = data.schema.scaling;
  std::vector<FeatureScaling> of_features(inputs);
  for (int i = 0; i < inputs; ++i)
    of_features[i] = {features.origin_of(i), features.mean[i], features.factor[i]};
  scalings = copy(of_features);
  output_origins = copy(targets.origin.empty() ? std::vector<double>(outputs) : targets.origin);
}

void PackedNetwork::require_shapes(std::size_t x_rows, std::size_t x_columns, std::size_t y_rows,
                                   std::size_t y_columns) const {
  if (x_rows != y_rows || std::cmp_not_equal(x_columns, inputs) ||
      std::cmp_not_equal(y_columns, outputs))
    throw Error(fmt::format("the network needs Views of cells x {} and of cells x {}, but they are "
                            "{} x {} and {} x {}",
                            inputs, outputs, x_rows, x_columns, y_rows, y_columns));
}

} // namespace talus::detail
