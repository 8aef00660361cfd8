#include "mf/layout/grid.hpp"

#include "comm/exchange.hpp"

#include <cmath>
#include <numeric>

namespace talus::mf {

Partition::Partition(const Communicator& comm, const data::Axis& axis,
                     const std::vector<std::int64_t>& entries, Side side, int blocks, int draw)
    : indices_(axis.ids.count()),
      // Each side has its own order, or a matrix's diagonal would stay in the grid's.
      order_(blocks > 1 ? Permutation(indices_, mix(side == Side::rows ? 1 : 2 + draw))
                        : Permutation()),
      cuts_(blocks + 1) {
  struct Count {
    std::int64_t place; // in `order_`
    std::int64_t entries;
  };
  std::vector<Count> counts(axis.index_of_slot.size());
  for (std::size_t slot = 0; slot < counts.size(); ++slot)
    counts[slot] = {static_cast<std::int64_t>(order_(axis.index_of_slot[slot])), entries[slot]};

  const Range own = comm.share(indices_);
  own_counts_.resize(own.size());
  comm::deliver(
      comm, counts, [&](const Count& count) { return comm.owner(indices_, count.place); },
      [&](const Count& count) { own_counts_[count.place - own.begin] += count.entries; });

  const std::int64_t own_entries = std::reduce(own_counts_.begin(), own_counts_.end());
  const std::int64_t heaviest = comm.max(own_counts_.empty() ? 0 : std::ranges::max(own_counts_));
  const std::int64_t all_entries = comm.sum(own_entries);
  heaviest_share_ = static_cast<double>(heaviest) / static_cast<double>(all_entries);

  // An index joins the block that holds the middle of its weight.
  const std::int64_t per_entry = draw == 0 ? 1 : 0;
  const auto total = static_cast<double>(per_entry * all_entries + indices_);
  std::int64_t before = comm.sum_before(per_entry * own_entries + own.size());
  for (const std::int64_t count : own_counts_) {
    const std::int64_t weight = per_entry * count + 1;
    const double middle = static_cast<double>(2 * before + weight) / (2 * total);
    ++cuts_[1 + std::min(static_cast<int>(middle * blocks), blocks - 1)];
    before += weight;
  }
  comm.sum_each(cuts_);
  std::partial_sum(cuts_.begin(), cuts_.end(), cuts_.begin());
  for (int block = 0; block <= blocks; ++block)
    starts_.push_back(static_cast<io::Index>(cuts_[block] + block));
}

io::Index Partition::position_of(io::Index index) const {
  KOKKOS_EXPECTS(index < indices_);
  const auto place = static_cast<std::int64_t>(order_(index));
  return static_cast<io::Index>(place + interval_of(cuts_, place));
}

std::vector<std::int64_t> Partition::entries_of(const Communicator& comm,
                                                std::vector<io::Index> indices) const {
  for (io::Index& index : indices)
    index = static_cast<io::Index>(order_(index));
  const std::int64_t first = comm.share(indices_).begin;
  return comm::look_up(
      comm, indices, [&](io::Index place) { return comm.owner(indices_, place); },
      [&](io::Index place) { return own_counts_[place - first]; });
}

Grid::Grid(const Communicator& comm, const data::RatingsData& ratings,
           const PerSide<std::vector<std::int64_t>>& entries, int size, int draw)
    : size(size), active_ranks(std::min(size, comm.size())),
      rows(comm, ratings.rows, entries.rows, Side::rows, size),
      columns(comm, ratings.columns, entries.columns, Side::columns, size, draw) {}

int default_grid(std::int64_t rows, std::int64_t columns, std::int64_t entries, int ranks,
                 std::int64_t workers) {
  constexpr double smallest_block = 1000;
  const std::int64_t by_entries =
      std::llround(std::sqrt(static_cast<double>(entries) / smallest_block));
  const std::int64_t wanted = workers == 1 ? 1 : 2 * workers;
  const std::int64_t most =
      std::min({wanted, rows, columns, by_entries, std::int64_t{largest_grid}});
  const int size = std::max(1, static_cast<int>(most));
  return size < ranks ? size : size / ranks * ranks;
}

} // namespace talus::mf
