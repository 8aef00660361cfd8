#pragma once

#include "core/lanes.hpp"
#include "mf/block.hpp"
#include "mf/update_rules.hpp"

namespace talus::detail {

/// Stands in for a rule where entries are only measured.
struct NoUpdate {
  static constexpr bool with_squares = false;
};

struct RunOrder {
  bool shuffles_runs = false;
  bool shuffles_cells = false;
  std::uint64_t key = 0;
};

/// The GPU's pass over a block. Each of `groups` warps takes a run at a time, and writes its sum of
/// squared errors to `sums`.
///
/// Lane l has the factors l, l + 32, ..., so every access is coalesced. The first 128 factors of
/// the run's row stay in registers until the run ends; any further ones stay in memory.
template <class Scalar, class Rule>
struct VisitRuns {
  static constexpr std::size_t scratch_bytes =
      Warps::per_team * Run::longest * sizeof(Cell<Scalar>);

  Block<Scalar> block;
  Rule rule;
  RunOrder order;
  int groups;
  double* sums;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int group = Warps::group(team);
    if (group >= groups)
      return;
    auto* cells =
        static_cast<Cell<Scalar>*>(team.team_shmem().get_shmem(std::size_t{scratch_bytes})) +
        team.team_rank() * Run::longest;
    const Permutation runs =
        order.shuffles_runs ? Permutation(block.run_count, order.key) : Permutation();
    double squares = 0;
    std::int64_t left = block.limit;
    for (std::int64_t n = group; n < block.run_count && left > 0; n += groups) {
      const Run run = block.runs[runs(n)];
      const int length = static_cast<int>(left < run.length ? left : run.length);
      const Permutation places =
          order.shuffles_cells ? Permutation(run.length, mix(order.key + n)) : Permutation();
      Warps::each(team, [&](int lane) {
        for (int i = lane; i < length; i += warp_lanes) {
          const Cell<Scalar> cell = block.cells[run.first_cell + places(i)];
          cells[i] = {block.record_of(cell), cell.value};
        }
      });
      squares += visit(team, record(block.rows, block.record_of(run)), cells, length);
      left -= length;
    }
    Warps::once(team, [&] { sums[group] = squares; });
  }

private:
  static constexpr bool updates = !std::is_same_v<Rule, NoUpdate>;
  static constexpr int slices = 4;
  static constexpr int held = slices * warp_lanes;

  struct Factor {
    Scalar value;
    Scalar square;
  };
  using Registers = PerLane<Factor[slices], warp_lanes>;

  KOKKOS_FORCEINLINE_FUNCTION Scalar* record(Scalar* records, Index index) const {
    return records + std::int64_t{index} * block.layout.width;
  }

  /// A multiprocessor's own cache never learns of the others' writes, and a stale copy would undo
  /// them. Volatile reads go past it.
  static KOKKOS_FORCEINLINE_FUNCTION Scalar fresh(const Scalar* address) {
    return *static_cast<std::conditional_t<updates, const volatile Scalar*, const Scalar*>>(
        address);
  }

  KOKKOS_FORCEINLINE_FUNCTION RowScalars<Scalar> read_scalars(const Scalar* record) const {
    record += block.layout.bias;
    return {fresh(record), fresh(record + 1), fresh(record + 2)};
  }

  KOKKOS_FORCEINLINE_FUNCTION Factor read(const Scalar* record, int f) const {
    if (f >= block.layout.rank)
      return {0, 0};
    return {fresh(record + f),
            Rule::with_squares ? fresh(record + block.layout.padded_rank + f) : 0};
  }

  KOKKOS_FORCEINLINE_FUNCTION void write(Scalar* record, int f, Factor factor) const {
    if (f >= block.layout.rank)
      return;
    record[f] = factor.value;
    if constexpr (Rule::with_squares)
      record[block.layout.padded_rank + f] = factor.square;
  }

  KOKKOS_FORCEINLINE_FUNCTION void move(Factor& w, Move<Scalar> w_move, Factor& h,
                                        Move<Scalar> h_move) const {
    const Scalar old_w = w.value;
    w.value = rule.apply(w_move, old_w, h.value, w.square);
    h.value = rule.apply(h_move, h.value, old_w, h.square);
  }

  /// Returns the sum of the squared errors.
  KOKKOS_FORCEINLINE_FUNCTION double visit(const Team& team, Scalar* row, const Cell<Scalar>* cells,
                                           int length) const {
    const int rank = block.layout.rank;
    Registers w;
    Registers h;
    RowScalars<Scalar> w_scalars = read_scalars(row);
    Warps::each(team, [&](int lane) {
      for (int s = 0; s < slices; ++s)
        w[lane][s] = read(row, s * warp_lanes + lane);
    });

    double squares = 0;
    for (int i = 0; i < length; ++i) {
      const Cell<Scalar> cell = cells[i];
      Scalar* column = record(block.columns.data, cell.column);
      // The sum joins the lanes, so all have read these before one writes them.
      RowScalars<Scalar> h_scalars = read_scalars(column);
      const auto product = Warps::sum<Scalar>(team, [&](int lane) {
        for (int s = 0; s < slices; ++s)
          h[lane][s] = read(column, s * warp_lanes + lane);
        Scalar part = 0;
        for (int s = 0; s < slices; ++s)
          part += w[lane][s].value * h[lane][s].value;
        for (int f = held + lane; f < rank; f += warp_lanes)
          part += fresh(row + f) * fresh(column + f);
        return part;
      });
      const Scalar error = cell.value - w_scalars.bias - h_scalars.bias - product;
      squares += double{error} * error;

      if constexpr (updates) {
        const Move<Scalar> w_move = rule.advance(w_scalars, error);
        const Move<Scalar> h_move = rule.advance(h_scalars, error);
        Warps::each(team, [&](int lane) {
          for (int s = 0; s < slices; ++s) {
            move(w[lane][s], w_move, h[lane][s], h_move);
            write(column, s * warp_lanes + lane, h[lane][s]);
          }
          for (int f = held + lane; f < rank; f += warp_lanes) {
            Factor own = read(row, f);
            Factor other = read(column, f);
            move(own, w_move, other, h_move);
            write(row, f, own);
            write(column, f, other);
          }
          if (lane == 0)
            set_scalars(column, block.layout, h_scalars.bias, h_scalars.squared_errors);
        });
      }
    }

    if constexpr (updates)
      Warps::each(team, [&](int lane) {
        for (int s = 0; s < slices; ++s)
          write(row, s * warp_lanes + lane, w[lane][s]);
        if (lane == 0)
          set_scalars(row, block.layout, w_scalars.bias, w_scalars.squared_errors);
      });
    return squares;
  }
};

} // namespace talus::detail
