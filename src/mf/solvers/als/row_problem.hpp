#pragma once

#include "mf/layout/block.hpp"

namespace talus::mf {

/// One side's entries, row after row, in the memory of the backend. A cell's column is a record of
/// the other side.
template <class Scalar>
struct CompressedRows {
  const std::int64_t* starts = nullptr;
  const Cell<Scalar>* cells = nullptr;
};

/// The least-squares problem of each row, while the other side is fixed. With y the records that a
/// row's cells name, and W the sum of the cells' weights, its record x minimises
///
///     sum of loss(cell, x . y)  +  sum over f of (gram[f] + penalty[f] + W penalty_per_weight[f])
///     x[f]^2
///
/// Implicit feedback has a term for every absent pair too. They sum to x^T G x, for the Gram matrix
/// G of the other side, and the solver turns both sides so that G is the diagonal `gram`.
///
/// `Lanes` spreads a record over a thread or a warp. `each` goes over its elements, `dot`
/// multiplies two, and `add_cells(cells, v, out, factor)` adds factor(value, v . y) y to `out` for
/// each cell.
template <class Scalar>
struct RowProblem {
  /// The rows of `coefficients`. An element whose curvature is 0 never moves.
  enum Coefficient : std::uint8_t {
    gram,
    penalty,
    penalty_per_weight,
    curvature,
    coefficient_count
  };
  static constexpr int work_records = 5;

  CompressedRows<Scalar> entries;
  Scalar* records;
  const Scalar* others;
  int width;
  const Scalar* coefficients; ///< `curvature` is about the mean of y[f]^2
  bool implicit;              ///< whether a cell's value is its weight, or else its target
  int steps;                  ///< of conjugate gradients; with none, it only measures
  double* losses;             ///< for each row, all but its penalty
  double* penalties;

  /// `work` has room for `work_records`.
  template <class Lanes>
  KOKKOS_FUNCTION void solve(const Lanes& lanes, std::int64_t row, Scalar* work) const {
    const Range cells{entries.starts[row], entries.starts[row + 1]};
    Scalar* x = records + row * width;
    Scalar* residual = work;
    Scalar* direction = residual + width;
    Scalar* product = direction + width;
    Scalar* diagonal = product + width;
    Scalar* preconditioner = diagonal + width;

    double loss = 0;
    double total_weight = 0;
    lanes.each([=](int f) { residual[f] = 0; });
    lanes.add_cells(cells, x, residual, [&](Scalar value, Scalar score) {
      const Scalar error = (implicit ? 1 : value) - score;
      loss += implicit ? (1 + value) * error * error - score * score : error * error;
      total_weight += implicit ? value : 1;
      return implicit ? 1 + value * error : error;
    });
    const auto weight = static_cast<Scalar>(total_weight);
    const Scalar* grams = of(gram);
    const Scalar* fixed = of(penalty);
    const Scalar* growing = of(penalty_per_weight);
    const Scalar* curvatures = of(curvature);
    lanes.each([=](int f) {
      diagonal[f] = grams[f] + fixed[f] + weight * growing[f];
      product[f] = diagonal[f] * x[f];
      residual[f] -= product[f];
      const Scalar expected = diagonal[f] + weight * curvatures[f];
      preconditioner[f] = curvatures[f] > 0 ? 1 / expected : 0;
      direction[f] = preconditioner[f] * residual[f];
    });
    loss += lanes.dot(x, product);

    Scalar size = lanes.dot(residual, direction);
    const Scalar negligible = size * (sizeof(Scalar) == sizeof(float) ? 1e-10F : 1e-24F);
    // A row without entries keeps what it has, which may be yesterday's.
    for (int step = 0; step < steps && cells.end > cells.begin && size > negligible; ++step) {
      lanes.each([=](int f) { product[f] = diagonal[f] * direction[f]; });
      lanes.add_cells(cells, direction, product,
                      [&](Scalar value, Scalar score) { return implicit ? value * score : score; });
      const Scalar bend = lanes.dot(direction, product);
      if (!(bend > 0))
        break;
      const Scalar length = size / bend;
      loss -= length * size;
      lanes.each([=](int f) {
        x[f] += length * direction[f];
        residual[f] -= length * product[f];
        product[f] = preconditioner[f] * residual[f];
      });
      const Scalar next_size = lanes.dot(residual, product);
      const Scalar kept = next_size / size;
      lanes.each([=](int f) { direction[f] = product[f] + kept * direction[f]; });
      size = next_size;
    }
    lanes.each([=](int f) { product[f] = (fixed[f] + weight * growing[f]) * x[f]; });
    const double own_penalty = lanes.dot(x, product);
    lanes.once([&] {
      losses[row] = loss - own_penalty;
      penalties[row] = own_penalty;
    });
  }

private:
  KOKKOS_FUNCTION const Scalar* of(Coefficient which) const {
    return coefficients + std::int64_t{which} * width;
  }
};

} // namespace talus::mf
