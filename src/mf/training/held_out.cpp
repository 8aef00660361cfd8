#include "mf/training/held_out.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/tally.hpp"
#include "core/util/hash.hpp"
#include "core/util/random.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::mf {
namespace {

/// Turns the counts of all ranks' slots into those of this rank's share of the ids.
PerSide<std::vector<std::int64_t>> count_by_id(const Communicator& comm,
                                               const data::RatingsData& ratings,
                                               const PerSide<std::vector<std::int64_t>>& in_slots) {
  PerSide<std::vector<std::int64_t>> totals;
  for (const Side side : both_sides) {
    const data::Axis& axis = side == Side::rows ? ratings.rows : ratings.columns;
    const Range own = comm.share(axis.ids.count());
    totals[side].resize(own.size());
    comm::deliver<std::int64_t>(
        comm, axis.index_of_slot, 1,
        [&](io::Index index) { return comm.owner(axis.ids.count(), index); },
        [&](std::int64_t slot, std::int64_t* count) { *count = in_slots[side][slot]; },
        [&](io::Index index, const std::int64_t* count) {
          totals[side][index - own.begin] += *count;
        });
  }
  return totals;
}

/// The sorted `pair_of` of those entries that pass `is_asked`, and are in the history of `start`.
template <class IsAsked>
std::vector<std::uint64_t> pairs_known_to(const ModelData& start, const data::RatingsData& ratings,
                                          IsAsked is_asked) {
  const Communicator& comm = communicator_of(start.context);
  const EntriesByRow& history = *start.history;
  const auto rows = start.ids.rows.translate(comm, ratings.rows.ids, ratings.rows.index_of_slot);
  const auto columns =
      start.ids.columns.translate(comm, ratings.columns.ids, ratings.columns.index_of_slot);
  using Cell = std::array<io::Index, 2>;
  std::vector<Cell> cells;
  std::vector<std::uint64_t> pairs;
  ratings.entries.for_each([&](const io::Entry& entry) {
    if (rows[entry.row] != io::no_index && is_asked(entry)) {
      cells.push_back({rows[entry.row], columns[entry.column]});
      pairs.push_back(ratings.pair_of(entry));
    }
  });
  const auto is_known = comm::look_up(
      comm, cells, [&](Cell cell) { return comm.owner(history.rows, cell[0]); },
      [&](Cell cell) {
        return static_cast<char>(std::ranges::binary_search(history.columns_in(cell[0]), cell[1]));
      });
  std::vector<std::uint64_t> known;
  for (std::size_t i = 0; i < pairs.size(); ++i)
    if (is_known[i] != 0)
      known.push_back(pairs[i]);
  std::ranges::sort(known);
  return known;
}

} // namespace

PerSide<std::vector<std::int64_t>> count_entries(const Communicator& comm,
                                                 const data::RatingsData& ratings) {
  return count_by_id(comm, ratings, count_in_slots(ratings));
}

Ratings hold_out_validation(const Communicator& comm, data::RatingsData& train,
                            const ModelData* start, double fraction, std::uint64_t seed) {
  const Random random(seed, Purpose::validation_split);
  std::vector<std::uint64_t> known;
  const auto is_drawn = [&](const io::Entry& entry) {
    const std::uint64_t pair = train.pair_of(entry);
    return random.at(pair).uniform() < fraction && !std::ranges::binary_search(known, pair);
  };
  if (start != nullptr && start->history)
    known = pairs_known_to(*start, train, is_drawn);
  const auto counts = count_by_id(comm, train, count_in_slots(train, std::not_fn(is_drawn)));
  PerSide<std::vector<std::int64_t>> left; // for each slot
  for (const Side side : both_sides) {
    const data::Axis& axis = side == Side::rows ? train.rows : train.columns;
    const std::int64_t first = comm.share(axis.ids.count()).begin;
    left[side] = comm::look_up(
        comm, axis.index_of_slot,
        [&](io::Index index) { return comm.owner(axis.ids.count(), index); },
        [&](io::Index index) { return counts[side][index - first]; });
  }
  io::EntryList held_out;
  train.entries.keep_if([&](const io::Entry& entry) {
    const bool leaves =
        is_drawn(entry) && left.rows[entry.row] > 0 && left.columns[entry.column] > 0;
    if (leaves)
      held_out.push_back(entry);
    return !leaves;
  });
  train.statistics = data::describe_values(comm, train.entries);
  auto validation =
      std::make_unique<data::RatingsData>(data::with_entries(comm, train, std::move(held_out)));
  if (validation->statistics.count == 0)
    throw OptionError(fmt::format("{}: there are too few {}entries for `.validation_fraction`",
                                  train.source, start != nullptr ? "new " : ""));
  validation->is_held_out = true;
  validation->source = "the validation entries of " + train.source;
  return Ratings(std::move(validation));
}

std::optional<std::string> describe_overlap(const Communicator& comm,
                                            const data::RatingsData& train,
                                            const data::RatingsData& test, bool implicit) {
  const ProfilingRegion region("talus::mf::find_overlap");
  constexpr std::int64_t most_checked = 1 << 15;
  const auto stride = std::bit_ceil<std::uint64_t>(divide_up(test.statistics.count, most_checked));
  const auto rows = train.rows.ids.translate(comm, test.rows.ids, test.rows.index_of_slot);
  const auto columns =
      train.columns.ids.translate(comm, test.columns.ids, test.columns.index_of_slot);
  std::vector<std::uint64_t> own;
  test.entries.for_each([&](const io::Entry& entry) {
    if (mix(test.pair_of(entry) + golden_ratio) % stride == 0)
      own.push_back(mix(std::uint64_t{rows[entry.row]} << 32 | columns[entry.column]));
  });
  std::vector<std::uint64_t> sample;
  for (const auto& part : comm::exchange(comm, comm::PerRank<std::uint64_t>(comm.size(), own)))
    sample.insert(sample.end(), part.begin(), part.end());
  std::ranges::sort(sample);

  std::vector<bool> filter(64 * most_checked); // which spares nearly all entries the search
  for (const std::uint64_t hash : sample)
    filter[hash % (64 * most_checked)] = true;
  std::vector<std::int64_t> hits(sample.size() + 1);
  for (const auto& tally : tally_pieces(train.entries, hits.size(), [&](const io::Entry& entry) {
         const std::uint64_t hash = mix(train.pair_of(entry));
         const auto found = filter[hash % (64 * most_checked)]
                                ? std::ranges::lower_bound(sample, hash)
                                : sample.end();
         return (found != sample.end() && *found == hash ? found : sample.end()) - sample.begin();
       }))
    std::ranges::transform(hits, tally, hits.begin(), std::plus());
  comm.sum_each(hits);
  const std::int64_t shared = std::ranges::count_if(sample, [&](std::uint64_t hash) {
    return hits[std::ranges::lower_bound(sample, hash) - sample.begin()] > 0;
  });
  if (shared == 0)
    return std::nullopt;
  return fmt::format("{}: {} of {} are also in training, so {}", test.source, shared,
                     stride == 1 ? fmt::format("its {} pairs", sample.size())
                                 : fmt::format("a sample of {} of its pairs", sample.size()),
                     implicit ? "they have been seen, and no list is measured on them"
                              : "the test results are too good");
}

} // namespace talus::mf
