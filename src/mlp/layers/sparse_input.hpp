#pragma once

#include <talus/core/views.hpp>

namespace talus::mlp {

/// Sample i has the entries from `offsets(i)` up to `offsets(i + 1)`.
struct SparseFeatures {
  Vector<const std::int64_t> offsets;
  Vector<const std::int32_t> indices;
  Vector<const float> values;
};

/// The inputs of a first layer, which are never written out: row r stands for x * factor - shift,
/// where x is the sample `samples(r)`. Features beyond the layer's inputs are left out.
///
/// The shift is the same for all rows, so it costs one product with the weights for a whole batch.
struct SparseInput {
  SparseFeatures features;
  Vector<const std::int64_t> samples;
  Vector<const float> factor;
  Matrix<float> shift;   ///< one row, or empty for zeros
  Matrix<float> scratch; ///< one row, with an element for each unit

  /// outputs = inputs weights^T
  void multiply(const ExecutionSpace& space, const Matrix<float>& weights,
                const Matrix<float>& outputs) const;
  /// gradient = deltas^T inputs, given the sum of each column of `deltas`.
  void weight_gradient(const ExecutionSpace& space, const Matrix<float>& deltas,
                       const Matrix<float>& delta_sums, const Matrix<float>& gradient) const;
};

} // namespace talus::mlp
