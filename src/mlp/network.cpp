#include "mlp/network.hpp"

#include "blas/gemm.hpp"
#include "core/kokkos/allocate.hpp"
#include "mlp/kernels.hpp"

namespace talus::mlp {

Network::Network(const Context& context, Architecture architecture, std::int64_t capacity,
                 const Allocator& allocator)
    : context_(context), architecture_(std::move(architecture)), rows_(capacity) {
  for (int layer = 0; layer < layers(); ++layer) {
    parameters_.push_back(allocator(architecture_.parameters(layer)));
    gradients_.push_back(allocator(architecture_.parameters(layer)));
  }
  const bool keeps_slopes = architecture_.activation == Activation::gelu;
  for (const int width : architecture_.widths) {
    values_.push_back(allocate<Vector<float>>("talus::mlp::values", capacity * width));
    deltas_.push_back(allocate<Vector<float>>("talus::mlp::deltas", capacity * width));
    slopes_.push_back(
        allocate<Vector<float>>("talus::mlp::slopes", keeps_slopes ? capacity * width : 0));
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

Activation Network::activation(int layer) const {
  return layer + 1 < layers() ? architecture_.activation : Activation::identity;
}

void Network::forward(int layer) const {
  blas::multiply(context_.space(), "N", values(layer), "T", weights_in(parameters_[layer], layer),
                 values(layer + 1));
  if (architecture_.biases)
    activate(context_, activation(layer), parameters_[layer].data() + architecture_.weights(layer),
             values(layer + 1), slopes_[layer + 1].data());
}

void Network::parameter_gradient(int layer) const {
  if (architecture_.biases)
    deactivate(context_, activation(layer), values(layer + 1), slopes_[layer + 1].data(),
               deltas(layer + 1), gradients_[layer].data() + architecture_.weights(layer));
  blas::multiply(context_.space(), "T", deltas(layer + 1), "N", values(layer),
                 weights_in(gradients_[layer], layer));
}

void Network::input_gradient(int layer) const {
  blas::multiply(context_.space(), "N", deltas(layer + 1), "N",
                 weights_in(parameters_[layer], layer), deltas(layer));
}

} // namespace talus::mlp
