#pragma once

#include "mf/objective/objective.hpp"

namespace talus::mf {

/// A row costs lambda |w|^2, and each element has its own AdaGrad step. The bias stays zero.
template <class Scalar>
struct AdaPmRule {
  static constexpr Objective objective{.method = Method::adapm,
                                       .with_squares = true,
                                       .normal_start = true,
                                       .grid_follows_workers = true};
  static constexpr bool with_squares = objective.with_squares;
  static constexpr bool nonnegative = false;

  Scalar step;
  Scalar lambda;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION Move<T> advance(RowScalars<T>& row, T error,
                                              T /*other_errors*/) const {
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

} // namespace talus::mf
