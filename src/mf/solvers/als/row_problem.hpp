#pragma once

#include "mf/layout/block.hpp"

namespace talus::mf {

/// One side's entries, row after row, in the memory of the backend. A cell's column is a record of
/// the other side.
template <class Scalar>
struct CompressedRows {
  const std::int64_t* starts = nullptr;
  const Cell<Scalar>* cells = nullptr;
  std::int64_t cell_count = 0;
  // Of all ranks.
  std::int64_t longest_row = 0;
  double largest_value = 0; ///< in size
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
  double largest_other = 0; ///< the largest element of `others` on any rank, for a StripedProblem

  /// What conjugate gradients keep between steps, beside the `work_records`.
  struct Progress {
    double loss = 0;
    double weight = 0; ///< W
    Scalar size = 0;   ///< of the preconditioned residual
    Scalar negligible = 0;

    KOKKOS_FUNCTION bool is_settled() const { return !(size > negligible); }
  };

  /// `work` has room for `work_records`.
  template <class Lanes>
  KOKKOS_FUNCTION void solve(const Lanes& lanes, std::int64_t row, Scalar* work) const {
    const Range cells{entries.starts[row], entries.starts[row + 1]};
    Scalar* x = records + row * width;
    Scalar* sums = residual_in(work);
    Progress progress;
    lanes.each([=](int f) { sums[f] = 0; });
    add_residual(lanes, cells, x, sums, progress);
    start(lanes, x, work, progress);
    // A row without entries keeps what it has, which may be yesterday's.
    for (int n = 0; n < steps && cells.end > cells.begin && !progress.is_settled(); ++n) {
      start_product(lanes, work);
      add_product(lanes, cells, direction_in(work), product_in(work));
      step(lanes, x, work, progress);
    }
    finish(lanes, row, work, progress);
  }

  KOKKOS_FUNCTION const RowProblem& plain() const { return *this; }

  // The parts of `solve`. Only these two read the cells.

  template <class Lanes>
  KOKKOS_FUNCTION void add_residual(const Lanes& lanes, Range cells, const Scalar* x, Scalar* sums,
                                    Progress& progress) const {
    lanes.add_cells(cells, x, sums, [&](Scalar value, Scalar score) {
      const Scalar error = (implicit ? 1 : value) - score;
      progress.loss += implicit ? (1 + value) * error * error - score * score : error * error;
      progress.weight += implicit ? value : 1;
      return implicit ? 1 + value * error : error;
    });
  }

  template <class Lanes>
  KOKKOS_FUNCTION void add_product(const Lanes& lanes, Range cells, const Scalar* direction,
                                   Scalar* sums) const {
    lanes.add_cells(cells, direction, sums,
                    [&](Scalar value, Scalar score) { return implicit ? value * score : score; });
  }

  /// The residual must have the cells' sums.
  template <class Lanes>
  KOKKOS_FUNCTION void start(const Lanes& lanes, const Scalar* x, Scalar* work,
                             Progress& progress) const {
    Scalar* residual = residual_in(work);
    Scalar* direction = direction_in(work);
    Scalar* product = product_in(work);
    Scalar* diagonal = diagonal_in(work);
    Scalar* preconditioner = preconditioner_in(work);
    const auto weight = static_cast<Scalar>(progress.weight);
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
    progress.loss += lanes.dot(x, product);
    progress.size = lanes.dot(residual, direction);
    progress.negligible = progress.size * (sizeof(Scalar) == sizeof(float) ? 1e-10F : 1e-24F);
  }

  template <class Lanes>
  KOKKOS_FUNCTION void start_product(const Lanes& lanes, Scalar* work) const {
    Scalar* product = product_in(work);
    const Scalar* diagonal = diagonal_in(work);
    const Scalar* direction = direction_in(work);
    lanes.each([=](int f) { product[f] = diagonal[f] * direction[f]; });
  }

  /// The product must be complete.
  template <class Lanes>
  KOKKOS_FUNCTION void step(const Lanes& lanes, Scalar* x, Scalar* work, Progress& progress) const {
    Scalar* residual = residual_in(work);
    Scalar* direction = direction_in(work);
    Scalar* product = product_in(work);
    const Scalar* preconditioner = preconditioner_in(work);
    const Scalar size = progress.size;
    const Scalar bend = lanes.dot(direction, product);
    progress.size = 0;
    if (!(bend > 0))
      return;
    const Scalar length = size / bend;
    progress.loss -= length * size;
    lanes.each([=](int f) {
      x[f] += length * direction[f];
      residual[f] -= length * product[f];
      product[f] = preconditioner[f] * residual[f];
    });
    progress.size = lanes.dot(residual, product);
    const Scalar kept = progress.size / size;
    lanes.each([=](int f) { direction[f] = product[f] + kept * direction[f]; });
  }

  template <class Lanes>
  KOKKOS_FUNCTION void finish(const Lanes& lanes, std::int64_t row, Scalar* work,
                              const Progress& progress) const {
    const Scalar* x = records + row * width;
    Scalar* product = product_in(work);
    const auto weight = static_cast<Scalar>(progress.weight);
    const Scalar* fixed = of(penalty);
    const Scalar* growing = of(penalty_per_weight);
    lanes.each([=](int f) { product[f] = (fixed[f] + weight * growing[f]) * x[f]; });
    const double own_penalty = lanes.dot(x, product);
    lanes.once([&] {
      losses[row] = progress.loss - own_penalty;
      penalties[row] = own_penalty;
    });
  }

  KOKKOS_FUNCTION Scalar* residual_in(Scalar* work) const { return work; }
  KOKKOS_FUNCTION Scalar* direction_in(Scalar* work) const { return work + width; }
  KOKKOS_FUNCTION Scalar* product_in(Scalar* work) const { return work + 2 * width; }

private:
  KOKKOS_FUNCTION Scalar* diagonal_in(Scalar* work) const { return work + 3 * width; }
  KOKKOS_FUNCTION Scalar* preconditioner_in(Scalar* work) const { return work + 4 * width; }
  KOKKOS_FUNCTION const Scalar* of(Coefficient which) const {
    return coefficients + std::int64_t{which} * width;
  }
};

} // namespace talus::mf
