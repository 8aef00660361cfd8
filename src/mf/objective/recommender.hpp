#pragma once

#include "mf/objective/objective.hpp"

namespace talus::mf {

/// A row with N entries costs lambda (N + 240) |w|^2 + 120 lambda b^2. Its step falls with the
/// root of all squared errors that it has met, this one included, so that an outlier can push it
/// no further than `step`. An outlier makes its column's vector long, and the other rows of that
/// column would then overshoot. So the sum counts as no less than the other's sum for each entry.
/// The penalty is applied implicitly, which is stable for any lambda.
template <class Scalar>
struct RecommenderRule {
  static constexpr Objective objective{.method = Method::recommender,
                                       .standardizes = true,
                                       .per_entry = 1,
                                       .factor_prior = 240,
                                       .bias_prior = 120};
  static constexpr bool with_squares = objective.with_squares;
  static constexpr bool nonnegative = false;
  static constexpr Scalar factor_prior = objective.factor_prior;
  static constexpr Scalar bias_prior = objective.bias_prior;
  static constexpr Scalar bias_slowness = 4;

  Scalar step;
  Scalar lambda;
  Scalar inverse_step = 1 / step;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION Move<T> advance(RowScalars<T>& row, T error, T other_errors) const {
    row.squared_errors += error * error;
    const T errors = row.squared_errors + 1;
    const T stiffness = square_root(errors > other_errors ? errors : other_errors) * inverse_step;
    const T bias_decay = row.inverse_count * (lambda * bias_prior);
    row.bias += (error - bias_decay * row.bias) / (stiffness * bias_slowness + bias_decay);
    const T rate = 1 / (stiffness + lambda + row.inverse_count * (lambda * factor_prior));
    return {stiffness * rate, error * rate};
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T apply(Move<Scalar> move, T own, T other, T& /*square*/) const {
    return move.own * own + move.other * other;
  }

  KOKKOS_INLINE_FUNCTION double penalty(double squared_norm, RowScalars<Scalar> row) const {
    const double entries = row.inverse_count > 0 ? 1.0 / row.inverse_count : 0.0;
    return lambda * ((entries + factor_prior) * squared_norm + bias_prior * row.bias * row.bias);
  }
};

} // namespace talus::mf
