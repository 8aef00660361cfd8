#pragma once

#include "core/kokkos/lanes.hpp"
#include "mf/kernels/shared_records.hpp"
#include "mf/objective/objectives.hpp"

namespace talus::mf {

/// Stands in for a rule where entries are only measured.
struct NoUpdate {
  static constexpr bool with_squares = false;
};

struct RunOrder {
  bool shuffles_runs = false;
  bool shuffles_cells = false;
  std::uint64_t key = 0;
};

/// The GPU's pass over a block. Each of `warps` warps takes a run at a time, and writes its sum of
/// squared errors to `sums`.
///
/// Lane l has the factors l, l + width, ..., so every access is coalesced, and the leader has the
/// scalars. A warp that has a row to itself holds the row's first `slices` factors for each lane in
/// registers until the run ends. All else is shared with the other warps.
template <class Scalar, class Rule>
struct VisitRuns {
  static constexpr int scratch_bytes = Run::longest * sizeof(Cell<Scalar>);

  Block<Scalar> block;
  Rule rule;
  RunOrder order;
  int warps;
  double* sums;

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(const Lanes& warp) const {
    auto* cells = warp.template scratch<Cell<Scalar>>(Run::longest);
    const Permutation runs =
        order.shuffles_runs ? Permutation(block.run_count, order.key) : Permutation();
    const Range own = runs_of_warp(block, warp.index(), warps);
    double squares = 0;
    std::int64_t left = block.limit;
    for (std::int64_t n = own.begin; n < own.end && left > 0; ++n) {
      const auto number = static_cast<std::int64_t>(runs(n));
      const Run run = block.runs[number];
      const int length = static_cast<int>(left < run.length ? left : run.length);
      const Permutation places =
          order.shuffles_cells ? Permutation(run.length, mix(order.key + n)) : Permutation();
      warp.each([&](int lane) {
        for (int i = lane; i < length; i += warp.width()) {
          const Cell<Scalar> cell = block.cells[run.first_cell + places(i)];
          cells[i] = {block.record_of(cell), cell.value};
        }
      });
      warp.join();
      squares +=
          visit(warp, record(block.rows, block.record_of(run)), has_rivals(number), cells, length);
      warp.join();
      left -= length;
    }
    warp.once([&] { sums[warp.index()] = squares; });
  }

private:
  static constexpr bool updates = !std::is_same_v<Rule, NoUpdate>;
  static constexpr int slices = 4;

  struct Factor {
    Scalar value;
    Scalar square;
  };
  /// What a lane keeps in registers.
  struct Held {
    Factor row[slices];
    Scalar column[slices];
  };
  struct Moves {
    Move<Scalar> row;
    Move<Scalar> column;
  };

  KOKKOS_FORCEINLINE_FUNCTION Scalar* record(Scalar* records, io::Index index) const {
    return records + std::int64_t{index} * block.layout.width;
  }

  /// Whether another warp may have a run of the same row.
  KOKKOS_FORCEINLINE_FUNCTION bool has_rivals(std::int64_t run) const {
    const io::Index row = block.runs[run].row;
    return updates && warps > 1 &&
           ((run > 0 && block.runs[run - 1].row == row) ||
            (run + 1 < block.run_count && block.runs[run + 1].row == row));
  }

  static KOKKOS_FORCEINLINE_FUNCTION Scalar read(const Scalar* address) {
    return updates ? read_shared(address) : *address;
  }

  KOKKOS_FORCEINLINE_FUNCTION Scalar read_factor(const Scalar* record, int f) const {
    return f < block.layout.rank ? read(record + f) : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION RowScalars<Scalar> read_scalars(const Scalar* record) const {
    record += block.layout.bias;
    return {read(record), read(record + 1), record[2]};
  }

  KOKKOS_FORCEINLINE_FUNCTION Move<Scalar> advance_shared(Scalar* record, RowScalars<Scalar> seen,
                                                          Scalar error, Scalar other_errors) const {
    if constexpr (Rule::with_squares) { // its scalars never change
      return rule.advance(seen, error, other_errors);
    } else {
      Scalar* scalars = record + block.layout.bias;
      const Scalar bias = seen.bias;
      seen.squared_errors = Kokkos::atomic_fetch_add(scalars + 1, error * error);
      const Move<Scalar> move = rule.advance(seen, error, other_errors);
      move_shared(scalars, bias, seen.bias, false);
      return move;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void apply_shared(Scalar* factor, Move<Scalar> move, Scalar own,
                                                Scalar other) const {
    Scalar square = 0;
    if constexpr (Rule::with_squares) {
      rule.apply(move, own, other, square);
      square = Kokkos::atomic_fetch_add(factor + block.layout.padded_rank, square);
    }
    move_shared(factor, own, rule.apply(move, own, other, square), Rule::nonnegative);
  }

  /// Fills one lane's registers, and returns its part of the dot product.
  KOKKOS_FORCEINLINE_FUNCTION Scalar load(Held& held, int lane, int width, const Scalar* row,
                                          const Scalar* column, bool reads_row) const {
    for (int s = 0, f = lane; s < slices; ++s, f += width) {
      held.column[s] = read_factor(column, f);
      if (reads_row)
        held.row[s] = {read_factor(row, f),
                       Rule::with_squares ? read_factor(row + block.layout.padded_rank, f) : 0};
    }
    Scalar part = 0;
    for (int s = 0; s < slices; ++s)
      part += held.row[s].value * held.column[s];
    for (int f = slices * width + lane; f < block.layout.rank; f += width)
      part += read(row + f) * read(column + f);
    return part;
  }

  /// Moves one lane's factors.
  KOKKOS_FORCEINLINE_FUNCTION void apply(Held& held, int lane, int width, Scalar* row,
                                         Scalar* column, Moves moves, bool shares_row) const {
    for (int s = 0, f = lane; s < slices; ++s, f += width) {
      if (f >= block.layout.rank)
        continue;
      Factor& own = held.row[s];
      apply_shared(column + f, moves.column, held.column[s], own.value);
      if (shares_row)
        apply_shared(row + f, moves.row, own.value, held.column[s]);
      else
        own.value = rule.apply(moves.row, own.value, held.column[s], own.square);
    }
    for (int f = slices * width + lane; f < block.layout.rank; f += width) {
      const Scalar own = read(row + f);
      const Scalar other = read(column + f);
      apply_shared(column + f, moves.column, other, own);
      apply_shared(row + f, moves.row, own, other);
    }
  }

  /// Returns the sum of the squared errors, which is right in the leader.
  template <class Lanes>
  KOKKOS_FORCEINLINE_FUNCTION double visit(const Lanes& warp, Scalar* row, bool shares_row,
                                           const Cell<Scalar>* cells, int length) const {
    const int width = warp.width();
    PerLane<Held> held;
    RowScalars<Scalar> w_scalars{};
    double squares = 0;
    for (int i = 0; i < length; ++i) {
      const Cell<Scalar> cell = cells[i];
      Scalar* column = record(block.columns.data, cell.column);
      const bool reads_row = i == 0 || shares_row;
      if (reads_row)
        w_scalars = read_scalars(row);
      const RowScalars<Scalar> h_scalars = read_scalars(column);
      const auto product = warp.template sum<Scalar>(
          [&](int lane) { return load(held[lane], lane, width, row, column, reads_row); });
      const Scalar error = cell.value - w_scalars.bias - h_scalars.bias - product;
      squares += double{error} * error;

      if constexpr (updates) {
        const auto moves = warp.template broadcast<Moves>([&] {
          const Scalar w_errors = w_scalars.errors_per_entry();
          const Scalar h_errors = h_scalars.errors_per_entry();
          return Moves{shares_row ? advance_shared(row, w_scalars, error, h_errors)
                                  : rule.advance(w_scalars, error, h_errors),
                       advance_shared(column, h_scalars, error, w_errors)};
        });
        warp.each(
            [&](int lane) { apply(held[lane], lane, width, row, column, moves, shares_row); });
      }
    }
    if (updates && !shares_row)
      write_back(warp, row, held, w_scalars);
    return squares;
  }

  template <class Lanes>
  KOKKOS_FORCEINLINE_FUNCTION void write_back(const Lanes& warp, Scalar* row, PerLane<Held>& held,
                                              RowScalars<Scalar> scalars) const {
    warp.each([&](int lane) {
      for (int s = 0, f = lane; s < slices; ++s, f += warp.width()) {
        if (f < block.layout.rank)
          row[f] = held[lane].row[s].value;
        if (f < block.layout.rank && Rule::with_squares)
          row[block.layout.padded_rank + f] = held[lane].row[s].square;
      }
    });
    warp.once([&] { set_scalars(row, block.layout, scalars.bias, scalars.squared_errors); });
  }
};

} // namespace talus::mf
