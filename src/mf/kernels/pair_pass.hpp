#pragma once

#include "mf/layout/block.hpp"
#include "mf/objective/bpr.hpp"

namespace talus::mf {

/// Ranks each entry of a block above a random column of the block that its row lacks.
///
/// `Lanes` spreads the factors over a thread or a warp: `each` and `sum` go over them, and
/// `broadcast` runs in one lane for all. Records are reached through its `read`, `move` and
/// `advance`.
template <class Scalar>
struct PairPass {
  Block<Scalar> block;
  PairRule<Scalar> rule;
  Random random;
  bool shuffles = false;

  Permutation run_order() const {
    return shuffles ? Permutation(block.run_count, Random(random).bits()) : Permutation();
  }

  /// Returns the sum of the run's log losses.
  template <class Lanes>
  KOKKOS_FUNCTION double visit(const Lanes& lanes, std::int64_t number) const {
    const Run run = block.runs[number];
    const Range liked = cells_of_row(number);
    Random draw = random.at(number);
    const Permutation places = shuffles ? Permutation(run.length, draw.bits()) : Permutation();
    Scalar* row = block.rows + std::int64_t{run.row} * block.layout.width;
    double loss = 0;
    for (std::uint32_t i = 0; i < run.length; ++i)
      if (const io::Index other = draw_column(draw, liked); other != io::no_index)
        loss +=
            compare(lanes, row, column(block.record_of(block.cells[run.first_cell + places(i)])),
                    column(other));
    return loss;
  }

private:
  struct Moves {
    Move<Scalar> row;
    Move<Scalar> up;
    Move<Scalar> down;
  };

  KOKKOS_FUNCTION Scalar* column(io::Index record) const {
    return block.columns.data + std::int64_t{record} * block.layout.width;
  }

  /// The greatest distance up to which `holds`, in steps that are logarithmic in that distance.
  template <class Holds>
  static KOKKOS_FUNCTION std::int64_t gallop(Holds holds) {
    std::int64_t stride = 1;
    while (holds(stride))
      stride *= 2;
    std::int64_t distance = 0;
    while ((stride /= 2) > 0)
      distance += holds(distance + stride) ? stride : 0;
    return distance;
  }

  /// A long row has several runs, whose cells follow one another.
  KOKKOS_FUNCTION Range cells_of_row(std::int64_t number) const {
    const auto same_row = [&](std::int64_t other) {
      return other >= 0 && other < block.run_count &&
             block.runs[other].row == block.runs[number].row;
    };
    const Run& first =
        block.runs[number - gallop([&](std::int64_t n) { return same_row(number - n); })];
    const Run& last =
        block.runs[number + gallop([&](std::int64_t n) { return same_row(number + n); })];
    return {first.first_cell, last.first_cell + last.length};
  }

  KOKKOS_FUNCTION bool short_row_has(Range cells, io::Index record) const {
    const Cell<Scalar>* found = block.cells + cells.begin;
    for (std::int64_t count = cells.end - cells.begin; count > 1; count -= count / 2)
      found += block.record_of(found[count / 2]) <= record ? count / 2 : 0;
    return block.record_of(*found) == record;
  }

  /// Bisection would miss the cache at every step. Columns are spread about evenly, so a few rounds
  /// of interpolation come close.
  KOKKOS_FUNCTION bool long_row_has(Range cells, io::Index record) const {
    const auto ahead = [&](std::int64_t at) {
      return std::int64_t{record} - block.record_of(block.cells[at]);
    };
    const float density =
        static_cast<float>(cells.end - cells.begin) / static_cast<float>(block.columns.count);
    std::int64_t at = cells.begin;
    for (int round = 0; round < 3; ++round) {
      at += static_cast<std::int64_t>(density * static_cast<float>(ahead(at)));
      at = at < cells.begin ? cells.begin : at;
      at = at < cells.end ? at : cells.end - 1;
    }
    const std::int64_t way = ahead(at) < 0 ? -1 : 1;
    const std::int64_t distance = gallop([&](std::int64_t n) {
      const std::int64_t next = at + way * n;
      return next >= cells.begin && next < cells.end && way * ahead(next) >= 0;
    });
    return ahead(at + way * distance) == 0;
  }

  /// `no_index` if a few draws find only `liked` columns.
  KOKKOS_FUNCTION io::Index draw_column(Random& draw, Range liked) const {
    constexpr int attempts = 8;
    const auto columns = static_cast<io::Index>(block.columns.count - 1); // not the spare one
    for (int attempt = 0; attempt < attempts && columns > 0; ++attempt) {
      const io::Index record = draw.below(columns);
      if (!(liked.end - liked.begin > 4 * std::int64_t{Run::longest}
                ? long_row_has(liked, record)
                : short_row_has(liked, record)))
        return record;
    }
    return io::no_index;
  }

  template <class Lanes>
  KOKKOS_FUNCTION Scalar compare(const Lanes& lanes, Scalar* row, Scalar* above,
                                 Scalar* below) const {
    const int bias = block.layout.bias;
    const Scalar above_bias = lanes.read(above + bias);
    const Scalar below_bias = lanes.read(below + bias);
    const Scalar margin = above_bias - below_bias + lanes.sum([&](int f) {
      return lanes.read(row + f) * (lanes.read(above + f) - lanes.read(below + f));
    });
    if (rule.trains()) {
      const Moves moves = lanes.broadcast([&] {
        const Scalar error = rule.error(margin);
        const Moves made{Lanes::advance(rule, row + bias + 1, error),
                         Lanes::advance(rule, above + bias + 1, error),
                         Lanes::advance(rule, below + bias + 1, -error)};
        Lanes::move(above + bias, above_bias, made.up.own * above_bias + made.up.other, false);
        Lanes::move(below + bias, below_bias, made.down.own * below_bias + made.down.other, false);
        return made;
      });
      lanes.each([=, local = rule](int f) {
        const Scalar w = Lanes::read(row + f);
        const Scalar high = Lanes::read(above + f);
        const Scalar low = Lanes::read(below + f);
        Lanes::move(row + f, w, local.apply(moves.row, w, high - low), local.nonnegative);
        Lanes::move(above + f, high, local.apply(moves.up, high, w), local.nonnegative);
        Lanes::move(below + f, low, local.apply(moves.down, low, w), local.nonnegative);
      });
    }
    return std::log1p(std::exp(-std::fabs(margin))) - (margin < 0 ? margin : 0);
  }
};

} // namespace talus::mf
