#pragma once

#include "comm/communicator.hpp"
#include "core/kokkos/tally.hpp"
#include "core/util/random.hpp"
#include "data/ratings/ratings_data.hpp"

#include <talus/mf/model.hpp>

#include <array>
#include <vector>

namespace talus::mf {

inline constexpr int largest_grid = 4'096;

inline constexpr std::array both_sides{Side::rows, Side::columns};

/// One T for the rows and one for the columns.
template <class T>
struct PerSide {
  T rows;
  T columns;

  T& operator[](Side side) { return side == Side::rows ? rows : columns; }
  const T& operator[](Side side) const { return side == Side::rows ? rows : columns; }
};

/// For each slot of either side, how many of this rank's entries pass `counts`.
template <class Counts>
PerSide<std::vector<std::int64_t>> count_in_slots(const data::RatingsData& ratings, Counts counts) {
  const std::size_t rows = ratings.rows.index_of_slot.size();
  auto tallies = tally_with(ratings.entries, rows + ratings.columns.index_of_slot.size(),
                            [&](const io::Entry& entry, std::int64_t* tally) {
                              const std::int64_t count = counts(entry) ? 1 : 0;
                              tally[entry.row] += count;
                              tally[rows + entry.column] += count;
                            });
  std::vector<std::int64_t>& all = tallies.front();
  for (const std::vector<std::int64_t>& tally : std::span(tallies).subspan(1))
    std::ranges::transform(all, tally, all.begin(), std::plus());
  const auto middle = all.begin() + static_cast<std::ptrdiff_t>(rows);
  return {{all.begin(), middle}, {middle, all.end()}};
}

inline PerSide<std::vector<std::int64_t>> count_in_slots(const data::RatingsData& ratings) {
  return count_in_slots(ratings, [](const io::Entry&) { return true; });
}

/// Cuts the rows, or the columns, into blocks with about equally many entries.
///
/// The indices are put in a fixed pseudo-random order, which breaks up bands and clusters, and a
/// block is a range of that order. Each block ends with a spare record of zeros, which stands in
/// for unseen ids. A position counts the records of all blocks, spare ones included.
class Partition {
public:
  /// Weighs each index by the `entries` of its slots. A `draw` above 0 has another order and
  /// weighs all alike, so that any two indices are as likely to share a block. Collective.
  Partition(const Communicator& comm, const data::Axis& axis,
            const std::vector<std::int64_t>& entries, Side side, int blocks, int draw = 0);

  std::int64_t indices() const { return indices_; }
  /// The position of the first record of `block`, which may be one past the last block.
  io::Index start(std::int64_t block) const { return starts_[block]; }
  const std::vector<io::Index>& starts() const { return starts_; }
  /// Without the spare record.
  io::Index size(std::int64_t block) const { return starts_[block + 1] - starts_[block] - 1; }
  io::Index spare(std::int64_t block) const { return starts_[block + 1] - 1; }
  int block_at(io::Index position) const { return interval_of(starts_, position); }

  io::Index position_of(io::Index index) const;
  io::Index index_of(int block, std::int64_t record) const {
    return static_cast<io::Index>(order_.inverse(cuts_[block] + record));
  }

  /// The fraction of all entries that the heaviest index has.
  double heaviest_share() const { return heaviest_share_; }

  /// The training entries of each of `indices`. Collective.
  std::vector<std::int64_t> entries_of(const Communicator& comm,
                                       std::vector<io::Index> indices) const;

private:
  std::int64_t indices_;
  double heaviest_share_ = 0;
  Permutation order_;
  std::vector<std::int64_t> own_counts_; // this rank's share, in `order_`
  std::vector<std::int64_t> cuts_;       // in `order_`
  std::vector<io::Index> starts_;
};

/// A square grid of blocks. A rank keeps consecutive row blocks; ranks beyond the grid keep none.
struct Grid {
  /// Each `draw` puts other columns together. Collective.
  Grid(const Communicator& comm, const data::RatingsData& ratings, int size, int draw = 0)
      : Grid(comm, ratings, count_in_slots(ratings), size, draw) {}

  Range blocks_of(int rank) const {
    return rank < active_ranks ? share(size, rank, active_ranks) : Range{size, size};
  }
  const Partition& partition(Side side) const { return side == Side::rows ? rows : columns; }
  /// Those of `blocks_of(rank)`.
  Range positions_of(Side side, int rank) const {
    return {partition(side).start(blocks_of(rank).begin),
            partition(side).start(blocks_of(rank).end)};
  }
  int owner(std::int64_t block) const { return share_owner(size, block, active_ranks); }
  /// About the largest fraction of a block's entries that one row or column has.
  double heaviest_share() const {
    return std::min(1.0, size * std::max(rows.heaviest_share(), columns.heaviest_share()));
  }

  int size;
  int active_ranks;
  Partition rows;
  Partition columns;

private:
  Grid(const Communicator& comm, const data::RatingsData& ratings,
       const PerSide<std::vector<std::int64_t>>& entries, int size, int draw);
};

/// Two blocks for each worker, so that one is ready while the other's columns travel; fewer if
/// blocks would be too small to be worth scheduling.
int default_grid(std::int64_t rows, std::int64_t columns, std::int64_t entries, int ranks,
                 std::int64_t workers);

} // namespace talus::mf
