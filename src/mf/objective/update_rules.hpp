#pragma once

#include "mf/layout/row_layout.hpp"

#include <cmath>
#include <variant>

// The arithmetic of one update, shared by the SIMD kernels and the team kernels. An entry's row
// and column are treated alike: `advance` moves the scalars of one of them and returns a Move, and
// `apply` then moves each of its factors. T is the scalar type, or a SIMD vector of it.
namespace talus::mf {

/// The coefficients of `own` and `other` in a linear combination of factors.
template <class T>
struct Move {
  T own;
  T other;
};

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T square_root(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::sqrt(x);
  } else {
    for (std::size_t lane = 0; lane < sizeof x / sizeof x[0]; ++lane)
      x[lane] = std::sqrt(x[lane]);
    return x;
  }
}

/// A row with N entries costs lambda (N + 240) |w|^2 + 120 lambda b^2. Its step falls with the
/// root of all squared errors that it has met, this one included, so that an outlier can push it
/// no further than `step`. The penalty is applied implicitly, which is stable for any lambda.
template <class Scalar>
struct RecommenderRule {
  static constexpr bool with_squares = false;
  static constexpr bool nonnegative = false;
  static constexpr Scalar factor_prior = 240;
  static constexpr Scalar bias_prior = 120;
  static constexpr Scalar bias_slowness = 4;

  Scalar step;
  Scalar lambda;
  Scalar inverse_step = 1 / step;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION Move<T> advance(RowScalars<T>& row, T error) const {
    row.squared_errors += error * error;
    const T stiffness = square_root(row.squared_errors + 1) * inverse_step;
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

/// A row costs lambda |w|^2, and each element has its own AdaGrad step. The bias stays zero.
template <class Scalar>
struct AdaPmRule {
  static constexpr bool with_squares = true;
  static constexpr bool nonnegative = false;

  Scalar step;
  Scalar lambda;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION Move<T> advance(RowScalars<T>& row, T error) const {
    return {row.inverse_count * (2 * lambda), -2 * error};
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T apply(Move<Scalar> move, T own, T other, T& square) const {
    const T gradient = move.own * own + move.other * other;
    square += gradient * gradient;
    return own - step * gradient / square_root(square + static_cast<Scalar>(1e-6));
  }

  KOKKOS_INLINE_FUNCTION double penalty(double squared_norm, RowScalars<Scalar> /*row*/) const {
    return lambda * squared_norm;
  }
};

/// Puts a factor that `Rule` takes below zero back to zero.
template <class Rule>
struct NonNegative : Rule {
  static constexpr bool nonnegative = true;

  template <class Scalar, class T>
  KOKKOS_FORCEINLINE_FUNCTION T apply(Move<Scalar> move, T own, T other, T& square) const {
    const T moved = Rule::apply(move, own, other, square);
    return moved < T{} ? T{} : moved;
  }
};

template <class Scalar>
using UpdateRule =
    std::variant<RecommenderRule<Scalar>, AdaPmRule<Scalar>, NonNegative<RecommenderRule<Scalar>>,
                 NonNegative<AdaPmRule<Scalar>>>;

} // namespace talus::mf
