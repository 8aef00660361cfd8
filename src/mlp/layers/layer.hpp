#pragma once

#include "blas/gemm.hpp"
#include "mlp/layers/sparse_input.hpp"

#include <talus/mlp/options.hpp>

namespace talus::mlp {

/// The buffers of one layer, for a pass over some rows. A delta is the gradient of the loss by a
/// value.
struct LayerPass {
  const Context& context;
  Matrix<float> inputs, outputs;
  Matrix<float> input_deltas, output_deltas;
  Matrix<float> weights, weight_gradient; ///< outputs x inputs
  float *biases, *bias_gradient;
  float* slopes;             ///< one for each output, if the layer `keeps_slopes`
  const SparseInput* sparse; ///< unless it is null, in the place of `inputs`
  blas::Rounding rounding;
};

/// A kind of layer. It has no state, and its passes do not wait for their kernels. By itself, it is
/// a bare product with the weights.
class Layer {
public:
  virtual ~Layer() = default;

  /// Whether the forward pass leaves something for the backward pass.
  virtual bool keeps_slopes() const { return false; }
  /// The weights start uniformly within the root of this over the inputs.
  virtual double start_gain() const { return 3; }

  virtual void forward(const LayerPass& pass) const;
  /// It may change the output deltas, for `input_gradient`.
  virtual void parameter_gradient(const LayerPass& pass) const;
  virtual void input_gradient(const LayerPass& pass) const;
};

/// Looks it up in the table of layers.
const Layer& layer_of(Activation activation);

} // namespace talus::mlp
