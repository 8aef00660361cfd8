#include "io/ratings/repeats.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/hash.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>
#include <talus/io/inspect.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::io {
namespace {

struct Occurrence {
  std::uint64_t pair;
  std::int64_t place; ///< among the entries of all ranks
  double value;       ///< in a verdict, NaN to remove the entry

  bool operator<(const Occurrence& other) const {
    return pair != other.pair ? pair < other.pair : place < other.place;
  }
};

/// All occurrences of the pairs that this rank looks after, in order.
std::vector<Occurrence> collect_pairs(const Communicator& comm, const RatingsData& data,
                                      std::int64_t place) {
  std::vector<Occurrence> collected;
  const std::int64_t rounds = comm.max(std::int64_t{data.entries.pieces()});
  for (int piece = 0; piece < rounds; ++piece) {
    std::vector<Occurrence> own;
    for (const Entry& entry :
         piece < data.entries.pieces() ? data.entries.piece(piece) : std::span<const Entry>())
      own.push_back({data.pair_of(entry), place++, entry.value});
    comm::deliver(
        comm, own,
        [&](const Occurrence& seen) { return static_cast<int>(mix(seen.pair) % comm.size()); },
        [&](const Occurrence& seen) { collected.push_back(seen); });
  }
  std::sort(collected.begin(), collected.end());
  return collected;
}

double joined_value(std::span<const Occurrence> group, Repeats rule) {
  if (rule != Repeats::mean && rule != Repeats::sum)
    return (rule == Repeats::last ? group.back() : group.front()).value;
  double total = 0;
  for (const Occurrence& seen : group)
    total += rule == Repeats::mean ? seen.value / static_cast<double>(group.size()) : seen.value;
  return total;
}

/// `removed` has this rank's entries that repeat a pair, in order. Collective.
void refuse_repeats(const Communicator& comm, const RatingsData& data, std::int64_t count,
                    const Occurrence* removed) {
  const auto name = [&](const Ids& ids, int shift) {
    return ids.names_of(comm, removed == nullptr
                                  ? std::vector<Index>()
                                  : std::vector{static_cast<Index>(removed->pair >> shift)});
  };
  const auto rows = name(data.rows.ids, 32);
  const auto columns = name(data.columns.ids, 0);
  comm.agree([&] {
    if (removed != nullptr)
      throw Error(fmt::format("{}: {} entries repeat a pair, first entry {} with {} and {}; choose "
                              "a rule with `.repeats`",
                              data.source, count, removed->place + 1, shown(rows[0]),
                              shown(columns[0])));
  });
}

} // namespace

std::int64_t resolve_repeats(const Communicator& comm, RatingsData& data, Repeats rule) {
  KOKKOS_EXPECTS(rule != Repeats::keep);
  const ProfilingRegion region("talus::io::resolve_repeats");
  const std::vector<std::int64_t> firsts = comm.allgather(comm.sum_before(data.entries.size()));
  std::vector<Occurrence> verdicts;
  std::int64_t count = 0;
  const std::vector<Occurrence> all = collect_pairs(comm, data, firsts[comm.rank()]);
  comm.agree([&] {
    for (auto first = all.begin(), end = first; first != all.end(); first = end) {
      end = std::find_if(first, all.end(),
                         [&](const Occurrence& seen) { return seen.pair != first->pair; });
      count += end - first - 1;
      if (end - first == 1)
        continue;
      verdicts.push_back({first->pair, first->place, joined_value({first, end}, rule)});
      if (!std::isfinite(verdicts.back().value))
        throw Error(fmt::format("{}: the sum of the repeats of entry {} is not finite", data.source,
                                first->place + 1));
      for (auto later = first + 1; later != end; ++later)
        verdicts.push_back({later->pair, later->place, NAN});
    }
  });
  count = comm.sum(count);

  std::vector<Occurrence> own;
  comm::deliver(
      comm, verdicts, [&](const Occurrence& verdict) { return interval_of(firsts, verdict.place); },
      [&](const Occurrence& verdict) { own.push_back(verdict); });
  std::ranges::sort(own, {}, &Occurrence::place);
  if (rule == Repeats::error) {
    const auto removed =
        std::ranges::find_if(own, [](const Occurrence& v) { return std::isnan(v.value); });
    refuse_repeats(comm, data, count, removed == own.end() ? nullptr : &*removed);
  }
  auto next = own.begin();
  std::int64_t place = firsts[comm.rank()];
  data.entries.keep_if([&](Entry& entry) {
    if (next != own.end() && next->place == place)
      entry.value = next++->value;
    ++place;
    return !std::isnan(entry.value);
  });
  return count;
}

std::string describe_repeats(const std::string& source, std::int64_t count, Repeats rule) {
  const char* name = name_in(repeats_names, rule);
  return fmt::format("{}: {} {} an earlier pair of ids; {}", source, count,
                     count == 1 ? "entry repeats" : "entries repeat",
                     rule == Repeats::keep ? "each counts, unless `.repeats` says otherwise"
                                           : fmt::format("of each pair, the {} counts", name));
}

} // namespace talus::io

std::int64_t talus::count_repeats(const Context& context, const Ratings& ratings) {
  const Communicator& comm = communicator_of(context);
  const auto all = io::collect_pairs(comm, data_of(ratings), 0);
  std::int64_t count = 0;
  for (std::size_t i = 1; i < all.size(); ++i)
    count += all[i].pair == all[i - 1].pair ? 1 : 0;
  return comm.sum(count);
}
