#include "data/ratings/time_split.hpp"

#include "comm/exchange.hpp"

#include <talus/core/error.hpp>

#include <numeric>

namespace talus::data {

using namespace io;

namespace {

/// The earliest time after which at most a `fraction` of all entries lie.
double threshold_of(const Communicator& comm, std::vector<double> times, double fraction) {
  std::ranges::sort(times);
  const double wanted = fraction * static_cast<double>(comm.sum(std::ssize(times)));
  double early = -comm.max(times.empty() ? -HUGE_VAL : -times.front());
  double late = comm.max(times.empty() ? -HUGE_VAL : times.back());
  for (early = std::nextafter(early, -HUGE_VAL); std::nextafter(early, late) < late;) {
    const double middle = std::midpoint(early, late);
    const std::int64_t later = comm.sum(times.end() - std::ranges::upper_bound(times, middle));
    (static_cast<double>(later) > wanted + 1e-6 ? early : late) = middle;
  }
  return late;
}

std::vector<bool> last_of_each_row(const Communicator& comm, const RatingsData& data,
                                   const std::vector<double>& times) {
  struct Latest {
    Index row = 0;
    std::int64_t entries = 0;
    double time = -HUGE_VAL;
    std::int64_t place = -1;

    void add(const Latest& other) {
      entries += other.entries;
      if (std::pair(other.time, other.place) > std::pair(time, place))
        std::tie(time, place) = std::pair(other.time, other.place);
    }
  };
  const std::int64_t first = comm.sum_before(data.entries.size());
  std::vector<Latest> of_slot;
  of_slot.reserve(data.rows.index_of_slot.size());
  for (const Index row : data.rows.index_of_slot)
    of_slot.push_back({row});
  std::int64_t item = 0;
  data.entries.for_each([&](const Entry& entry) {
    of_slot[entry.row].add({0, 1, times[item], first + item});
    ++item;
  });
  const std::int64_t rows = data.rows.ids.count();
  const Range own = comm.share(rows);
  std::vector<Latest> of_row(own.size());
  comm::deliver(
      comm, of_slot, [&](const Latest& one) { return comm.owner(rows, one.row); },
      [&](const Latest& one) { of_row[one.row - own.begin].add(one); });
  const auto place_of = [&](Index row) {
    const Latest& latest = of_row[row - own.begin];
    return latest.entries > 1 ? latest.place : -1;
  };
  std::vector<bool> held_out(times.size());
  for (const std::int64_t place : comm::look_up(
           comm, data.rows.index_of_slot, [&](Index row) { return comm.owner(rows, row); },
           place_of))
    if (place >= first && place < first + item)
      held_out[place - first] = true;
  return held_out;
}

} // namespace

std::vector<bool> latest_entries(const Communicator& comm, const RatingsData& data,
                                 const Split& split) {
  if (!data.times)
    throw Error(data.source +
                ": a split by time needs a table with a column of times, read `.with_times`");
  const std::vector<double>& times = *data.times;
  if (split.rule == SplitRule::last)
    return last_of_each_row(comm, data, times);
  const double threshold = threshold_of(comm, times, split.fraction);
  std::vector<bool> held_out(times.size());
  std::transform(times.begin(), times.end(), held_out.begin(),
                 [&](double time) { return time > threshold; });
  return held_out;
}

} // namespace talus::data
