#include <talus/mf/recommend.hpp>

#include "comm/exchange.hpp"
#include "mf/recommend/entries_by_row.hpp"
#include "mf/recommend/popularity.hpp"

#include <cmath>

namespace talus::mf {
namespace {

using MakeLists = std::function<std::vector<std::vector<ScoredColumn>>(
    const std::vector<io::Index>& users, const ColumnLists& seen)>;

/// Precision, recall, NDCG and average precision of one list, and whether it has a hit.
std::array<double, 5> judge(const std::vector<ScoredColumn>& list,
                            const std::vector<io::Index>& relevant, int top) {
  const auto gain = [](std::size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  double hits = 0;
  double gained = 0;
  double precisions = 0;
  double ideal = 0;
  for (std::size_t place = 0; place < list.size(); ++place)
    if (std::ranges::binary_search(relevant, list[place].column)) {
      precisions += ++hits / static_cast<double>(place + 1);
      gained += gain(place);
    }
  const std::size_t most_hits = std::min<std::size_t>(top, relevant.size());
  for (std::size_t place = 0; place < most_hits; ++place)
    ideal += gain(place);
  return {hits / top, hits / static_cast<double>(relevant.size()), gained / ideal,
          precisions / static_cast<double>(most_hits), hits > 0 ? 1.0 : 0.0};
}

/// Where the values are counts, one of 0 or less is no entry.
EntriesByRow chosen_by_user(const ModelData& model, const Ratings* ratings) {
  if (ratings == nullptr || model.objective().method != Method::als ||
      data_of(*ratings).statistics.minimum > 0 || !data_of(*ratings).has_values)
    return by_user(model, ratings);
  Ratings chosen = ratings->copy(model.context);
  io::keep_positive(communicator_of(model.context), data_of(chosen));
  return by_user(model, &chosen);
}

RankingMetrics measure_lists(const ModelData& model, int top, const EntriesByRow& held_out,
                             const EntriesByRow& known, const MakeLists& make_lists) {
  const Communicator& comm = communicator_of(model.context);
  const std::int64_t items = model.ids.columns.count();
  constexpr double unit = 0x1p30; // sums in fixed point do not depend on the ranks
  std::array<std::int64_t, 6> sums{};
  const Range own_items = comm.share(items);
  std::vector<bool> is_listed(own_items.size());
  in_batches(model, model.ids.rows.count(), top, [&](Range own) {
    const ColumnLists tests = held_out.columns_of(io::indices_in(own));
    ColumnLists seens = known.columns_of(io::indices_in(own));
    std::vector<io::Index> users;
    ColumnLists relevant;
    ColumnLists excluded;
    for (std::int64_t q = 0; q < own.size(); ++q) {
      std::erase_if(seens[q], [&](io::Index column) { return column >= items; });
      std::vector<io::Index> unseen;
      std::ranges::set_difference(tests[q], seens[q], std::back_inserter(unseen));
      if (unseen.empty())
        continue;
      users.push_back(static_cast<io::Index>(own.begin + q));
      relevant.push_back(std::move(unseen));
      excluded.push_back(std::move(seens[q]));
    }
    const auto lists = make_lists(users, excluded);
    std::vector<io::Index> listed;
    for (std::size_t q = 0; q < lists.size(); ++q) {
      const auto scores = judge(lists[q], relevant[q], top);
      for (std::size_t k = 0; k < scores.size(); ++k)
        sums.at(k) += std::llround(scores.at(k) * unit);
      ++sums.back();
      std::ranges::transform(lists[q], std::back_inserter(listed), &ScoredColumn::column);
    }
    comm::deliver(
        comm, listed, [&](io::Index column) { return comm.owner(items, column); },
        [&](io::Index column) { is_listed[column - own_items.begin] = true; });
  });
  comm.sum_each(sums);
  const auto covered =
      static_cast<double>(comm.sum(std::count(is_listed.begin(), is_listed.end(), true)));
  const std::int64_t users = sums.back();
  const auto mean = [&](std::size_t k) {
    return users > 0 ? static_cast<double>(sums.at(k)) / unit / static_cast<double>(users) : NAN;
  };
  return {mean(0),
          mean(1),
          mean(2),
          users,
          mean(3),
          mean(4),
          users > 0 ? covered / static_cast<double>(items) : NAN};
}

} // namespace

RankingMetrics measure_ranking(const Model& model, int top, const Ratings& test,
                               const Ratings* seen) {
  const ModelData& data = data_of(model);
  const EntriesByRow held_out = chosen_by_user(data, &test);
  const ColumnSearch search(data, Likeness::prediction, data.ids.rows.count());
  return measure_lists(data, top, held_out, chosen_by_user(data, seen),
                       [&](const std::vector<io::Index>& users, const ColumnLists& excluded) {
                         return search.best(top, users, excluded);
                       });
}

RankingMetrics measure_popularity(const Model& model, int top, const Ratings& test,
                                  const Ratings& seen) {
  const ModelData& data = data_of(model);
  const Communicator& comm = communicator_of(data.context);
  const EntriesByRow known = chosen_by_user(data, &seen);
  std::vector<ScoredColumn> counts;
  std::int64_t longest = 0;
  const io::Entry* before = nullptr;
  for (std::int64_t length = 0; const io::Entry& entry : known.own()) {
    length = before != nullptr && before->row == entry.row ? length + 1 : 1;
    longest = std::max(longest, length);
    if (entry.column < data.ids.columns.count() && (length == 1 || before->column != entry.column))
      counts.push_back({1, entry.column});
    before = &entry;
  }
  const auto popular =
      most_popular(comm, data.ids.columns.count(), counts, top + comm.max(longest));
  return measure_lists(data, top, chosen_by_user(data, &test), known,
                       [&](const std::vector<io::Index>&, const ColumnLists& excluded) {
                         std::vector<std::vector<ScoredColumn>> lists;
                         for (const std::vector<io::Index>& barred : excluded)
                           lists.push_back(first_not_among(popular, barred, top));
                         return lists;
                       });
}

} // namespace talus::mf
