#include "mlp/network.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"

namespace talus::mlp {

const Layer& Architecture::kind(int layer) const {
  static const Layer bare_product;
  return biases ? layer_of(layer + 1 < layers() ? activation : Activation::identity) : bare_product;
}

Network::Network(const Context& context, Architecture architecture, std::int64_t capacity,
                 const Allocator& allocator)
    : context_(context), architecture_(std::move(architecture)), rows_(capacity) {
  for (int layer = 0; layer < layers(); ++layer) {
    parameters_.push_back(allocator(architecture_.parameters(layer)));
    gradients_.push_back(allocator(architecture_.parameters(layer)));
  }
  const bool keeps_slopes = layer_of(architecture_.activation).keeps_slopes();
  for (const int width : architecture_.widths) {
    values_.push_back(
        allocate<Vector<float>>(context.space(), "talus::mlp::values", capacity * width));
    deltas_.push_back(
        allocate<Vector<float>>(context.space(), "talus::mlp::deltas", capacity * width));
    slopes_.push_back(allocate<Vector<float>>(context.space(), "talus::mlp::slopes",
                                              keeps_slopes ? capacity * width : 0));
  }
}

Matrix<float> Network::rows_of(const Vector<float>& buffer, int level) const {
  return Matrix<float>(buffer.data(), rows_,
                       architecture_.widths[level]); // NOLINT(*-braced-init-list)
}

Matrix<float> Network::weights_in(const Vector<float>& buffer, int layer) const {
  const auto& widths = architecture_.widths;
  return Matrix<float>(buffer.data(), widths[layer + 1],
                       widths[layer]); // NOLINT(*-braced-init-list)
}

LayerPass Network::pass(int layer) const {
  KOKKOS_EXPECTS(layer >= 0 && layer < layers());
  const std::int64_t weights = architecture_.weights(layer);
  return {context_,
          values(layer),
          values(layer + 1),
          deltas(layer),
          deltas(layer + 1),
          weights_in(parameters_[layer], layer),
          weights_in(gradients_[layer], layer),
          parameters_[layer].data() + weights,
          gradients_[layer].data() + weights,
          slopes_[layer + 1].data()};
}

void Network::forward(int layer) const {
  const ProfilingRegion region("talus::mlp::forward");
  architecture_.kind(layer).forward(pass(layer));
}

void Network::parameter_gradient(int layer) const {
  const ProfilingRegion region("talus::mlp::parameter_gradient");
  architecture_.kind(layer).parameter_gradient(pass(layer));
}

void Network::input_gradient(int layer) const {
  const ProfilingRegion region("talus::mlp::input_gradient");
  architecture_.kind(layer).input_gradient(pass(layer));
}

} // namespace talus::mlp
