#pragma once

#include "mf/layout/row_layout.hpp"

#include <talus/mf/options.hpp>

#include <cmath>

// What objectives are made of. Each has an Objective, and a rule with the arithmetic of one update,
// which the SIMD kernels and the team kernels share. An entry's row and column are treated alike:
// `advance` moves the scalars of one of them, given the `errors_per_entry` of the other, and
// returns a Move. `apply` then moves each of its factors. T is the scalar type, or a SIMD vector of
// it.
namespace talus::mf {

/// All that code outside the kernels asks about a Method.
struct Objective {
  Method method;
  /// Whether it learns which pairs occur, and so has no RMSE.
  bool implicit = false;
  /// Whether it does so by ranking a row's columns above its others, with a log loss.
  bool pairwise = false;
  /// Whether it fits (value - mean) / deviation, with a bias for each row and column.
  bool standardizes = false;
  /// Whether a record has a sum of squared gradients for each factor.
  bool with_squares = false;
  /// Whether every vector starts from a normal distribution. Otherwise they start short and
  /// uniform, and at zero if nothing will train them.
  bool normal_start = false;
  /// Whether the default grid has one row of blocks for each worker, whatever the data.
  bool grid_follows_workers = false;
  /// The default grid leaves a block at least so many.
  int columns_per_block = 1;
  // A row with N entries costs lambda ((per_entry N + factor_prior) |w|^2 + bias_prior b^2).
  int per_entry = 0;
  int factor_prior = 1;
  int bias_prior = 0;
};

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

} // namespace talus::mf
