#pragma once

#include "mf/solvers/als/row_problem.hpp"

namespace talus::mf {

/// One round of a RowProblem whose rows have cells on all ranks. Every rank has every row's record
/// and does the same arithmetic on it, but sums only its own cells. Between two rounds, the ranks
/// add up their `sums`.
///
/// The other side is cut into stripes, of which a rank owns whole ones. The sum over a stripe is
/// cut to a whole number, so the total does not depend on the ranks. Nor does it depend on the
/// order of the stripes, so a GPU solves its long rows this way too, with many warps on each.
template <class Scalar>
struct StripedProblem {
  using Rows = RowProblem<Scalar>;
  using Progress = typename Rows::Progress;

  Rows rows;
  int round; ///< from 0 to `rows.steps + 1`. The last leaves no sums
  std::int64_t stripe_length;
  const std::int64_t* cell_counts; ///< of each row, on all ranks. Null if this rank has them all
  Scalar* states;                  ///< the `work_records` of each row
  Progress* progresses;
  std::int64_t* sums; ///< for each row: a record, the loss and the weight
  /// Unless 0, shorter rows are left out, and the three arrays have a slot for every so many cells.
  std::int64_t least_cells = 0;

  static constexpr int sums_beside_record = 2;

  /// Of the sums in fixed point. They are 0 where those might overflow, which leaves a NaN.
  struct Scales {
    double record;
    double loss;
  };

  /// A whole round of one row.
  template <class Lanes>
  KOKKOS_FUNCTION void solve(const Lanes& lanes, std::int64_t row, Scalar* work) const {
    begin_round(lanes, row);
    if (round > rows.steps)
      return;
    const Scales scales = scales_of(lanes, row, round);
    const Cell<Scalar>* cells = rows.entries.cells;
    const std::int64_t end = rows.entries.starts[row + 1];
    for (Range stripe{0, rows.entries.starts[row]}; stripe.end < end;) {
      const std::int64_t next = (cells[stripe.end].column / stripe_length + 1) * stripe_length;
      for (stripe.begin = stripe.end; stripe.end < end && cells[stripe.end].column < next;)
        ++stripe.end;
      add_to_sums(lanes, row, stripe, scales, work,
                  [](std::int64_t* sum, std::int64_t term) { *sum += term; });
    }
  }

  KOKKOS_FUNCTION const Rows& plain() const { return rows; }

  // The parts of `solve`.

  KOKKOS_FUNCTION bool takes(std::int64_t row) const { return cells_of(row) >= least_cells; }

  /// Uses the sums of the round before, and clears them.
  template <class Lanes>
  KOKKOS_FUNCTION void begin_round(const Lanes& lanes, std::int64_t row) const {
    Progress progress = round > 0 ? progresses[slot_of(row)] : Progress();
    if (round > 0)
      take_sums(lanes, row, progress);
    if (round > rows.steps)
      rows.finish(lanes, row, state_of(row), progress);
    std::int64_t* total = sums_of(row);
    lanes.each([=](int f) { total[f] = 0; });
    lanes.once([&] {
      total[rows.width] = total[rows.width + 1] = 0;
      progresses[slot_of(row)] = progress;
    });
  }

  /// Those of round `n`.
  template <class Lanes>
  KOKKOS_FUNCTION Scales scales_of(const Lanes& lanes, std::int64_t row, int n) const {
    const Scalar* v = operand_of(row, n);
    const double score = std::sqrt(double{lanes.dot(v, v)} * rows.width) * rows.largest_other;
    const double factor = (1 + rows.entries.largest_value) * (n == 0 ? 1 + score : score);
    const auto cells = static_cast<double>(cells_of(row));
    const auto scale_for = [](double bound) { return bound < 1e36 ? 0x1p60 / (bound + 1e-60) : 0; };
    return {scale_for(cells * factor * rows.largest_other), scale_for(2 * cells * factor * factor)};
  }

  /// Hands the sums over some `cells` of a stripe to `add(sum, term)`. `part` has room for a
  /// record.
  template <class Lanes, class Add>
  KOKKOS_FUNCTION void add_to_sums(const Lanes& lanes, std::int64_t row, Range cells, Scales scales,
                                   Scalar* part, Add add) const {
    std::int64_t* total = sums_of(row);
    Progress met;
    lanes.each([=](int f) { part[f] = 0; });
    if (round == 0)
      rows.add_residual(lanes, cells, operand_of(row, round), part, met);
    else
      rows.add_product(lanes, cells, operand_of(row, round), part);
    lanes.each([=](int f) { add(total + f, whole(part[f] * scales.record)); });
    lanes.once([&] {
      add(total + rows.width, whole(met.loss * scales.loss));
      add(total + rows.width + 1, whole(met.weight * scales.loss));
    });
  }

private:
  KOKKOS_FUNCTION std::int64_t cells_of(std::int64_t row) const {
    return cell_counts != nullptr ? cell_counts[row]
                                  : rows.entries.starts[row + 1] - rows.entries.starts[row];
  }
  KOKKOS_FUNCTION std::int64_t slot_of(std::int64_t row) const {
    return least_cells > 0 ? rows.entries.starts[row] / least_cells : row;
  }
  KOKKOS_FUNCTION Scalar* state_of(std::int64_t row) const {
    return states + slot_of(row) * Rows::work_records * rows.width;
  }
  KOKKOS_FUNCTION std::int64_t* sums_of(std::int64_t row) const {
    return sums + slot_of(row) * (rows.width + sums_beside_record);
  }
  /// What the cells are multiplied with in round `n`.
  KOKKOS_FUNCTION Scalar* operand_of(std::int64_t row, int n) const {
    return n == 0 ? rows.records + row * rows.width : rows.direction_in(state_of(row));
  }

  KOKKOS_FUNCTION static std::int64_t whole(double x) {
    return std::fabs(x) < 0x1p62 ? static_cast<std::int64_t>(x) : 0;
  }

  template <class Lanes>
  KOKKOS_FUNCTION void take_sums(const Lanes& lanes, std::int64_t row, Progress& progress) const {
    const std::int64_t* total = sums_of(row);
    const Scales scales = scales_of(lanes, row, round - 1);
    const auto sum = [=](int f) {
      return static_cast<Scalar>(static_cast<double>(total[f]) / scales.record);
    };
    Scalar* x = operand_of(row, 0);
    Scalar* state = state_of(row);
    if (round == 1) {
      progress.loss = static_cast<double>(total[rows.width]) / scales.loss;
      progress.weight = static_cast<double>(total[rows.width + 1]) / scales.loss;
      Scalar* residual = rows.residual_in(state);
      lanes.each([=](int f) { residual[f] = sum(f); });
      rows.start(lanes, x, state, progress);
    } else if (cells_of(row) > 0 && !progress.is_settled()) {
      rows.start_product(lanes, state);
      Scalar* product = rows.product_in(state);
      lanes.each([=](int f) { product[f] += sum(f); });
      rows.step(lanes, x, state, progress);
    }
  }
};

} // namespace talus::mf
