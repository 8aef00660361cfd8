#pragma once

#include "core/util/random.hpp"

#include <talus/core/views.hpp>
#include <talus/runtime/context.hpp>

namespace talus::mlp {

/// Silences some of a layer's values, and scales up the rest so that their means stay. No mask is
/// stored: both passes draw it from the layer, the sample and the unit.
struct Dropout {
  double chance = 0;
  Random random{0, Purpose::dropout};
  std::int64_t first_sample = 0;           ///< of this rank, in the whole set
  Vector<const std::int64_t> samples = {}; ///< for each row, its place among this rank's

  void forward(const Context& context, int layer, const Matrix<float>& values) const;
  /// It also takes the scaling out of `values`, since an activation's slope may follow from them.
  void backward(const Context& context, int layer, const Matrix<float>& values,
                const Matrix<float>& deltas) const;
};

} // namespace talus::mlp
