#pragma once

#include <talus/core/views.hpp>

namespace talus::optim {

/// `strength` times the sum of the weights' magnitudes. A point consists of blocks of `block`
/// elements, and the last of each is an intercept, which has no penalty.
struct L1Penalty {
  double strength = 0;
  std::int64_t block = 1;

  /// It overwrites `scratch`.
  double value(const ExecutionSpace& space, const Vector<const double>& point,
               const Vector<double>& scratch) const;

  /// The proximal step: moves each weight towards 0 by `step` times the strength, but not past it.
  void shrink(const ExecutionSpace& space, const Vector<double>& point, double step) const;

  // The rest lets a quasi-Newton method work in one orthant at a time, where the penalty is linear.

  /// The shortest subgradient of the whole objective, given the `gradient` of its smooth part.
  void subgradient(const ExecutionSpace& space, const Vector<double>& result,
                   const Vector<const double>& point, const Vector<const double>& gradient) const;
  /// Lets a weight leave 0 only against its `subgradient`.
  void restrict_direction(const ExecutionSpace& space, const Vector<double>& direction,
                          const Vector<const double>& point,
                          const Vector<const double>& subgradient) const;
  /// Stops the weights at 0 that would cross it on the way from `point` to `trial`.
  void stop_at_zero(const ExecutionSpace& space, const Vector<double>& trial,
                    const Vector<const double>& point) const;
  /// Clears the `values` of the weights that the `move` has left alone.
  void clear_unmoved(const ExecutionSpace& space, const Vector<double>& values,
                     const Vector<const double>& move) const;
};

} // namespace talus::optim
