#pragma once

#include <talus/core/views.hpp>

#include <vector>

namespace talus::network {

/// Sample i has the entries from `offsets(i)` up to `offsets(i + 1)`.
struct SparseFeatures {
  Vector<const std::int64_t> offsets;
  Vector<const std::int32_t> indices;
  Vector<const float> values;
};

/// Whether a feature lies so far from 0, as dates do, that x * factor - mean * factor would lose
/// its digits. Nearly every row must then have it.
KOKKOS_INLINE_FUNCTION bool is_offset(float mean, float factor) {
  return mean * factor > 16 || mean * factor < -16;
}

/// The inputs of a first layer, which are never written out: row r stands for (x - mean) * factor,
/// where x is the sample `samples(r)`. Features beyond the layer's inputs are left out.
///
/// The part mean * factor is the same for all rows, so it costs one product with the weights for a
/// whole batch. Only the few `offset_features` are centred row by row.
struct SparseInput {
  SparseFeatures features;
  Vector<const std::int64_t> samples;
  Vector<const float> mean;
  Vector<const float> factor;
  Vector<const std::int32_t> offset_features;
  Matrix<float> shift;   ///< one row of mean * factor for the other features, or empty for zeros
  Matrix<float> scratch; ///< one row, with an element for each unit

  /// For a layer of so many `units`. It lacks `features` and `samples`.
  static SparseInput without_samples(const ExecutionSpace& space, const std::vector<float>& means,
                                     const std::vector<float>& factors, int units);

  /// outputs = inputs weights^T
  void multiply(const ExecutionSpace& space, const Matrix<float>& weights,
                const Matrix<float>& outputs) const;
  /// gradient = deltas^T inputs, given the sum of each column of `deltas`.
  void weight_gradient(const ExecutionSpace& space, const Matrix<float>& deltas,
                       const Matrix<float>& delta_sums, const Matrix<float>& gradient) const;
};

} // namespace talus::network
