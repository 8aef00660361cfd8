#pragma once

#include "core/kokkos/rows.hpp"

#include <vector>

namespace talus::network {

/// Sample i has the entries from `offsets(i)` up to `offsets(i + 1)`.
struct SparseFeatures {
  Vector<const std::int64_t> offsets;
  Vector<const std::int32_t> indices;
  Vector<const float> values;
  std::int64_t longest = 0; ///< the most entries of a sample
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
  static constexpr std::int64_t usual_entries = 32; ///< of a row, to judge whether threads pay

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

  /// Calls `visit(feature, value)` for a `part` of the scaled entries of a row.
  template <class Part, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_entry(std::int64_t row, Part part, Visit visit) const {
    const std::int64_t sample = samples(row);
    const std::int64_t begin = features.offsets(sample);
    const std::int64_t end = features.offsets(sample + 1);
    const int offsets = offset_features.extent_int(0);
    for (std::int64_t entry = begin + part.first; entry < end; entry += Part::step)
      if (const std::int32_t feature = features.indices(entry);
          feature < factor.extent_int(0) &&
          (offsets == 0 || !is_offset(mean(feature), factor(feature))))
        visit(feature, features.values(entry) * factor(feature));
    for (int n = part.first; n < offsets; n += Part::step) {
      const std::int32_t feature = offset_features(n);
      float value = 0;
      for (std::int64_t entry = begin; entry < end; ++entry)
        value += features.indices(entry) == feature ? features.values(entry) : 0;
      visit(feature, (value - mean(feature)) * factor(feature));
    }
  }
};

} // namespace talus::network
