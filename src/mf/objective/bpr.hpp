#pragma once

#include "mf/objective/objective.hpp"

// Bayesian personalised ranking (Rendle, Freudenthaler, Gantner and Schmidt-Thieme, 2009).
namespace talus::mf {

/// It compares columns within a block, so that must be a fair sample of them.
inline constexpr Objective bpr_objective{
    .method = Method::bpr, .implicit = true, .pairwise = true, .columns_per_block = 100};

/// A record's step falls with the root of all squared errors that it has met, and each update costs
/// lambda / 2 times its squared norm, applied implicitly. By default it moves nothing.
template <class Scalar>
struct PairRule {
  Scalar step = 0;
  Scalar lambda = 0;
  bool nonnegative = false;

  KOKKOS_FUNCTION bool trains() const { return step > 0; }

  /// The chance of the wrong order, for a pair whose scores are `margin` apart.
  static KOKKOS_FUNCTION Scalar error(Scalar margin) { return 1 / (1 + std::exp(margin)); }

  KOKKOS_FUNCTION Move<Scalar> advance(Scalar& squared_errors, Scalar error) const {
    squared_errors += error * error;
    const Scalar stiffness = std::sqrt(squared_errors + 1) / step;
    const Scalar rate = 1 / (stiffness + lambda);
    return {stiffness * rate, error * rate};
  }

  KOKKOS_FUNCTION Scalar apply(Move<Scalar> move, Scalar own, Scalar other) const {
    const Scalar moved = move.own * own + move.other * other;
    return nonnegative && moved < 0 ? 0 : moved;
  }
};

template <class Scalar>
PairRule<Scalar> make_pair_rule(const Options& options, double step) {
  return {static_cast<Scalar>(step), static_cast<Scalar>(options.lambda), options.nonnegative};
}

} // namespace talus::mf
