#pragma once

#include "blas/gemm.hpp"
#include "network/layerwise/sparse_input.hpp"
#include "network/parts/loss.hpp"
#include "network/parts/parameters.hpp"

#include <optional>

namespace talus::network {

/// The passes of any network, with a matrix product for each layer. None waits for its kernels.
class Layerwise {
public:
  /// For up to `capacity` rows. The `parameters` must outlive it.
  Layerwise(Backend backend, const Parameters& parameters, std::int64_t capacity);

  int layers() const { return parameters_.layers(); }

  /// Prepares the following calls for so many rows, whose inputs are to be written to `values(0)`.
  void set_rows(std::int64_t rows);
  /// Or for a batch, whose features may be `sparse`. It fills in the samples of those.
  void load(const Batch& batch, std::optional<SparseInput> sparse, bool trains,
            blas::Rounding rounding = blas::Rounding::none);

  Matrix<float> values(int value) const { return rows_of(values_[value], value); }
  /// The gradient of the loss by `values(value)`.
  Matrix<float> deltas(int value) const { return rows_of(deltas_[value], value); }

  void forward(int layer) const;
  /// After the forward pass: sets the last deltas.
  void apply(const RowLoss& loss) const;
  /// Needs `deltas(layer + 1)`, and takes them back through the activation.
  void parameter_gradient(int layer) const;
  /// Follows `parameter_gradient`, and is the last use of the layer's weights.
  void input_gradient(int layer) const;

private:
  const Node& node(int layer) const { return parameters_.graph().nodes[layer]; }
  Matrix<float> rows_of(const Vector<float>& buffer, int value) const;
  Matrix<float> weights_in(const Vector<float>& buffer, int layer) const;
  float* slopes_of(int layer) const { return trains_ ? slopes_[layer].data() : nullptr; }
  void allocate_value(int value);

  Backend backend_;
  const Parameters& parameters_;
  std::int64_t capacity_;
  std::int64_t rows_ = 0;
  bool trains_ = false;
  std::optional<SparseInput> sparse_;
  Dropout dropout_;
  blas::Rounding rounding_ = blas::Rounding::none;
  Vector<std::int64_t> samples_;
  std::vector<Vector<float>> values_; // the inputs take memory only once they are dense
  std::vector<Vector<float>> deltas_;
  std::vector<Vector<float>> slopes_; // of each hidden layer
};

} // namespace talus::network
