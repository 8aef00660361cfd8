#include "mf/recommend/popularity.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/tally.hpp"

#include <fmt/format.h>

#include <sstream>

namespace talus::mf {
namespace {

constexpr const char* popular_key = "popular_columns";

void keep_best(std::vector<ScoredColumn>& columns, std::int64_t top) {
  const auto end = columns.begin() + std::min(top, std::ssize(columns));
  std::partial_sort(columns.begin(), end, columns.end(), [](ScoredColumn a, ScoredColumn b) {
    return a.score != b.score ? a.score > b.score : a.column < b.column;
  });
  columns.erase(end, columns.end());
}

} // namespace

std::vector<ScoredColumn> most_popular(const Communicator& comm, std::int64_t columns,
                                       const std::vector<ScoredColumn>& counts, std::int64_t top) {
  const Range own = comm.share(columns);
  std::vector<ScoredColumn> totals;
  for (const io::Index column : data::indices_in(own))
    totals.push_back({0, column});
  comm::deliver(
      comm, counts, [&](ScoredColumn count) { return comm.owner(columns, count.column); },
      [&](ScoredColumn count) { totals[count.column - own.begin].score += count.score; });
  keep_best(totals, top);
  std::vector<ScoredColumn> best;
  comm::deliver(
      comm, totals, [](ScoredColumn) { return 0; },
      [&](ScoredColumn total) { best.push_back(total); });
  keep_best(best, top);
  return comm::exchange(comm, comm::PerRank<ScoredColumn>(comm.size(), best))[0];
}

std::vector<ScoredColumn> first_not_among(const std::vector<ScoredColumn>& list,
                                          const std::vector<io::Index>& barred, int top) {
  std::vector<ScoredColumn> first;
  for (auto next = list.begin(); next != list.end() && std::ssize(first) < top; ++next)
    if (!std::ranges::binary_search(barred, next->column))
      first.push_back(*next);
  return first;
}

io::Metadata record_popular(const Communicator& comm, const data::RatingsData& train,
                            std::optional<double> min_value) {
  constexpr std::int64_t kept = 1000;
  std::vector<ScoredColumn> counts;
  counts.reserve(train.columns.index_of_slot.size());
  for (const io::Index column : train.columns.index_of_slot)
    counts.push_back({0, column});
  // Likes come at random, so a branch would be mispredicted.
  const auto bin_of = [least = min_value.value_or(-HUGE_VAL)](const io::Entry& entry) {
    return 2 * std::size_t{entry.column} + static_cast<std::size_t>(entry.value >= least);
  };
  for (const auto& tally : tally_pieces(train.entries, 2 * counts.size(), bin_of))
    for (std::size_t slot = 0; slot < counts.size(); ++slot)
      counts[slot].score += tally[2 * slot + 1];
  std::string text;
  for (const auto [count, column] : most_popular(comm, train.columns.ids.count(), counts, kept))
    if (count > 0)
      text += fmt::format("{}{} {}", text.empty() ? "" : " ", column, count);
  return {{popular_key, text}};
}

std::vector<ScoredColumn> recorded_popular(const ModelData& model) {
  const auto found = model.metadata.find(popular_key);
  std::istringstream text(found == model.metadata.end() ? "" : found->second);
  std::vector<ScoredColumn> columns;
  for (ScoredColumn next{};
       text >> next.column >> next.score && next.column < model.ids.columns.count();)
    columns.push_back(next);
  return columns;
}

} // namespace talus::mf
