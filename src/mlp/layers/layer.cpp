#include "mlp/layers/layer.hpp"

#include "blas/gemm.hpp"
#include "mlp/layers/activations.hpp"
#include "mlp/layers/dense.hpp"

namespace talus::mlp {
namespace {

template <class Kind>
const Kind instance;

/// In the order of the enumerators. A new kind of layer is registered here.
constexpr std::array<const Layer*, activation_names.size()> layer_kinds{
    &instance<Dense<Relu>>, &instance<Dense<Tanh>>, &instance<Dense<Gelu>>,
    &instance<Dense<Identity>>};

} // namespace

const Layer& layer_of(Activation activation) {
  return *layer_kinds.at(static_cast<std::size_t>(activation));
}

void Layer::forward(const LayerPass& pass) const {
  if (pass.sparse != nullptr)
    pass.sparse->multiply(pass.context.space(), pass.weights, pass.outputs);
  else
    blas::multiply(pass.context.space(), "N", pass.inputs, "T", pass.weights, pass.outputs,
                   pass.rounding);
}

void Layer::parameter_gradient(const LayerPass& pass) const {
  if (pass.sparse != nullptr)
    pass.sparse->weight_gradient(pass.context.space(), pass.output_deltas,
                                 Matrix<float>(pass.bias_gradient, 1, pass.weights.extent(0)),
                                 pass.weight_gradient);
  else
    blas::multiply(pass.context.space(), "T", pass.output_deltas, "N", pass.inputs,
                   pass.weight_gradient, pass.rounding);
}

void Layer::input_gradient(const LayerPass& pass) const {
  blas::multiply(pass.context.space(), "N", pass.output_deltas, "N", pass.weights,
                 pass.input_deltas, pass.rounding);
}

} // namespace talus::mlp
