#include "data/ratings/repeats.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/tally.hpp"
#include "core/util/hash.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>
#include <talus/io/inspect.hpp>

#include <fmt/format.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <mutex>

namespace talus::data {

using namespace io;

namespace {

struct Occurrence {
  std::uint64_t pair;
  std::int64_t place; ///< among the entries of all ranks
  double value;       ///< in a verdict, NaN to remove the entry

  bool operator<(const Occurrence& other) const {
    return pair != other.pair ? pair < other.pair : place < other.place;
  }
};

std::uint64_t pair_in(const Occurrence& seen) {
  return seen.pair;
}

std::uint64_t pair_in(std::uint64_t pair) {
  return pair;
}

/// Turns each entry into `make(entry, place)`, and takes that to the rank that looks after its
/// pair. `place` is that of this rank's first entry.
template <class Item, class Make>
PieceList<Item> collect_pairs(const Communicator& comm, const EntryList& entries,
                              std::int64_t place, Make make) {
  std::vector<std::int64_t> firsts{place};
  for (int piece = 0; piece < entries.pieces(); ++piece)
    firsts.push_back(firsts.back() + entries.piece_size(piece));
  PieceList<Item> items(entries.pieces());
  comm.agree([&] {
    run_on_host("talus::data::collect_pairs", entries.pieces(), [&](int piece) {
      items.allocate_piece(piece, entries.piece_size(piece));
      Item* out = items.piece(piece).data();
      std::int64_t next = firsts[piece];
      entries.for_each_in(piece, [&](const Entry& entry) { *out++ = make(entry, next++); });
    });
  });
  return comm::redistribute(comm, std::move(items), [&](const Item& item) {
    return static_cast<int>(mix(pair_in(item)) % comm.size());
  });
}

/// Groups the items by pair, in bins that fit a cache. `visit(items)` gets each bin, on any thread.
template <class Item, class Visit>
void for_each_bin(PieceList<Item> list, Visit visit) {
  constexpr std::int64_t usual_bin = 1 << 14;
  const auto bins = static_cast<std::uint64_t>(list.size() / usual_bin + 1);
  const Pages<Item> items = allocate_pages<Item>(list.size());
  const auto starts = group_pieces(
      std::move(list), bins,
      [=](const Item& item) { return (mix(pair_in(item)) >> 32) * bins >> 32; },
      [to = items.get()](const Item& item, std::int64_t at) { to[at] = item; });
  run_on_host("talus::data::find_repeats", static_cast<int>(bins), [&](int bin) {
    visit(std::span(items.get() + starts[bin], items.get() + starts[bin + 1]));
  });
}

/// Moves to the front a few `items` that include all whose pair is there more than once, and sorts
/// and returns those. Two bitmaps find them, which is far faster than sorting all.
template <class Item>
std::span<Item> possible_repeats(std::span<Item> items) {
  const std::size_t bits = std::bit_ceil(32 * items.size());
  const auto bit_of = [=](const Item& item) {
    return mix(pair_in(item) + golden_ratio) & (bits - 1);
  };
  std::vector<bool> seen(bits);
  std::vector<bool> seen_again(bits);
  for (const Item& item : items) {
    const std::size_t bit = bit_of(item);
    (seen[bit] ? seen_again : seen)[bit] = true;
  }
  const auto end = std::remove_if(items.begin(), items.end(),
                                  [&](const Item& item) { return !seen_again[bit_of(item)]; });
  std::sort(items.begin(), end);
  return {items.begin(), end};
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

/// `resolve_repeats`, for the pairs whose entries pass `concerns`.
template <class Concerns>
std::int64_t join_repeats(const Communicator& comm, RatingsData& data, Repeats rule,
                          Concerns concerns) {
  KOKKOS_EXPECTS(rule != Repeats::keep);
  const ProfilingRegion region("talus::data::resolve_repeats");
  const std::vector<std::int64_t> firsts = comm.allgather(comm.sum_before(data.entries.size()));
  std::vector<Occurrence> verdicts;
  std::int64_t count = 0;
  PieceList<Occurrence> collected = collect_pairs<Occurrence>(
      comm, data.entries, firsts[comm.rank()], [&](const Entry& entry, std::int64_t place) {
        return Occurrence{data.pair_of(entry), place, entry.value};
      });
  std::mutex mutex;
  const auto judge = [&](std::span<Occurrence> bin) {
    const std::span<const Occurrence> all = possible_repeats(bin);
    const std::scoped_lock lock(mutex);
    for (auto first = all.begin(), end = first; first != all.end(); first = end) {
      end = std::find_if(first, all.end(),
                         [&](const Occurrence& seen) { return seen.pair != first->pair; });
      if (end - first == 1 || std::none_of(first, end, concerns))
        continue;
      count += end - first - 1;
      verdicts.push_back({first->pair, first->place, joined_value({first, end}, rule)});
      if (!std::isfinite(verdicts.back().value))
        throw Error(fmt::format("{}: the sum of the repeats of entry {} is not finite", data.source,
                                first->place + 1));
      for (auto later = first + 1; later != end; ++later)
        verdicts.push_back({later->pair, later->place, NAN});
    }
  };
  comm.agree([&] { for_each_bin(std::move(collected), judge); });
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

} // namespace

std::int64_t resolve_repeats(const Communicator& comm, RatingsData& data, Repeats rule) {
  return join_repeats(comm, data, rule, [](const Occurrence&) { return true; });
}

void cancel_returns(const Communicator& comm, RatingsData& data) {
  if (data.has_values && data.statistics.minimum < 0)
    join_repeats(comm, data, Repeats::sum, [](const Occurrence& seen) { return seen.value < 0; });
  keep_positive(comm, data);
}

std::string describe_repeats(const std::string& source, std::int64_t count, Repeats rule) {
  const char* name = name_in(repeats_names, rule);
  return fmt::format("{}: {} {} an earlier pair of ids; {}", source, count,
                     count == 1 ? "entry repeats" : "entries repeat",
                     rule == Repeats::keep ? "each counts, unless `.repeats` says otherwise"
                                           : fmt::format("of each pair, the {} counts", name));
}

} // namespace talus::data

std::int64_t talus::count_repeats(const Context& context, const Ratings& ratings) {
  const Communicator& comm = communicator_of(context);
  const data::RatingsData& data = data_of(ratings);
  PieceList<std::uint64_t> pairs = data::collect_pairs<std::uint64_t>(
      comm, data.entries, 0,
      [&](const data::Entry& entry, std::int64_t) { return data.pair_of(entry); });
  std::atomic<std::int64_t> count = 0;
  comm.agree([&] {
    data::for_each_bin(std::move(pairs), [&](std::span<std::uint64_t> bin) {
      count += std::ssize(std::ranges::unique(data::possible_repeats(bin)));
    });
  });
  return comm.sum(count);
}
