#pragma once

#include <Kokkos_Macros.hpp>

#include <cmath>

namespace talus::detail {

/// How a network has learnt a quantity y: as it is if `floor` is 0, and as log(y) if that is above
/// 0. Below 0, it has learnt asinh(y / -floor), which is a logarithm of either sign, and passes
/// smoothly through 0.
struct Logarithm {
  double floor;

  KOKKOS_FUNCTION double undo(double x) const {
    if (floor < 0)
      return -floor * std::sinh(x);
    return floor > 0 ? std::exp(x) : x;
  }
  /// The derivative of that.
  KOKKOS_FUNCTION double slope(double x) const {
    if (floor < 0)
      return -floor * std::cosh(x);
    return floor > 0 ? std::exp(x) : 1;
  }
};

} // namespace talus::detail
