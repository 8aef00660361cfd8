#include <talus/mf/recommend.hpp>

#include "core/util/require.hpp"
#include "io/text/fields.hpp"
#include "mf/recommend/entries_by_row.hpp"
#include "mf/recommend/top_columns.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::mf {
namespace {

using ColumnLists = std::vector<std::vector<io::Index>>;

/// Calls `visit(range)` with this rank's part of one batch after another.
template <class Visit>
void in_batches(const ModelData& model, std::int64_t count, int top, Visit visit) {
  const Communicator& comm = communicator_of(model.context);
  comm.require_same("the query", fmt::format("{} {}", count, top));
  require_between("top", top, 1, std::numeric_limits<int>::max());
  const std::int64_t longest = queries_in_batch(model, top) * comm.size();
  for (std::int64_t first = 0; first < count; first += longest) {
    const Range own = comm.share(std::min(longest, count - first));
    visit(Range{first + own.begin, first + own.end});
  }
}

/// The indices of this rank's `ids`.
std::vector<io::Index> require_known(const ModelData& model, Side side,
                                     const std::vector<std::string>& ids) {
  const Communicator& comm = communicator_of(model.context);
  std::vector<io::Index> indices = model.ids[side].find(comm, ids);
  comm.agree([&] {
    if (const auto unknown = std::ranges::find(indices, io::no_index); unknown != indices.end())
      throw Error(fmt::format(
          "the model has no {} {}{}", side == Side::rows ? "user" : "item",
          io::shown(ids[unknown - indices.begin()]),
          side == Side::rows ? "; for users that training lacked, see `.fold_in`" : ""));
  });
  return indices;
}

void answer(const ModelData& model, Likeness likeness, const Query& query,
            const std::function<ColumnLists(const std::vector<io::Index>&)>& excluded,
            const SuggestionsCallback& take) {
  const Communicator& comm = communicator_of(model.context);
  const Side side = likeness == Likeness::cosine ? Side::columns : Side::rows;
  const std::int64_t count = query.ids ? std::ssize(*query.ids) : model.ids[side].count();
  std::vector<std::string> own_ids; // looked up at once, so that a bad one stops all output
  if (query.ids)
    in_batches(model, count, query.top, [&](Range own) {
      own_ids.insert(own_ids.end(), query.ids->begin() + own.begin, query.ids->begin() + own.end);
    });
  const std::vector<io::Index> chosen =
      query.ids ? require_known(model, side, own_ids) : std::vector<io::Index>();

  const ColumnSearch search(model, likeness);
  auto next_chosen = chosen.begin();
  in_batches(model, count, query.top, [&](Range own) {
    std::vector<io::Index> queries = io::indices_in(own);
    if (query.ids)
      std::ranges::generate(queries, [&] { return *next_chosen++; });
    const auto lists = search.best(query.top, queries, excluded(queries));
    std::vector<io::Index> columns;
    for (const auto& list : lists)
      for (const ScoredColumn& found : list)
        columns.push_back(found.column);
    auto names = model.ids[side].names_of(comm, queries);
    auto items = model.ids.columns.names_of(comm, columns);
    std::vector<Suggestions> batch(lists.size());
    for (std::size_t q = 0, item = 0; q < lists.size(); ++q) {
      batch[q].id = std::move(names[q]);
      for (const ScoredColumn& found : lists[q])
        batch[q].items.push_back({std::move(items[item++]), found.score});
    }
    take(batch);
  });
}

/// For ratings that were joined from several files, and still have all their entries.
void require_each_file_known(const ModelData& model, const io::RatingsData& data) {
  std::vector<std::int64_t> ends;
  for (const auto& [name, entries] : data.files)
    ends.push_back((ends.empty() ? 0 : ends.back()) + entries);
  if (ends.empty() || ends.back() != data.statistics.count)
    return;
  const Communicator& comm = communicator_of(model.context);
  const auto rows = model.ids.rows.translate(comm, data.rows.ids, data.rows.index_of_slot);
  const auto columns =
      model.ids.columns.translate(comm, data.columns.ids, data.columns.index_of_slot);
  std::vector<std::int64_t> unknown(ends.size());
  std::int64_t place = comm.sum_before(data.entries.size());
  data.entries.for_each([&](const io::Entry& entry) {
    unknown[std::ranges::upper_bound(ends, place++) - ends.begin()] +=
        rows[entry.row] == io::no_index || columns[entry.column] == io::no_index ? 1 : 0;
  });
  comm.sum_each(unknown);
  for (std::size_t file = 0; file < ends.size(); ++file)
    io::require_some_known(data.files[file].first, data.files[file].second, unknown[file]);
}

EntriesByRow by_user(const ModelData& model, const Ratings* ratings) {
  const io::RatingsData none;
  const io::RatingsData& data = ratings != nullptr ? data_of(*ratings) : none;
  EntriesByRow entries(communicator_of(model.context), data, model.ids.rows, model.ids.columns);
  if (!data.is_held_out)
    io::require_some_known(data.source, data.statistics.count, entries.unknown_ids());
  if (entries.unknown_ids() > 0)
    require_each_file_known(model, data);
  return entries;
}

/// Precision, recall and NDCG of one list.
std::array<double, 3> judge(const std::vector<ScoredColumn>& list,
                            const std::vector<io::Index>& relevant, int top) {
  const auto gain = [](std::size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  double hits = 0;
  double gained = 0;
  double ideal = 0;
  for (std::size_t place = 0; place < list.size(); ++place)
    if (std::ranges::binary_search(relevant, list[place].column)) {
      ++hits;
      gained += gain(place);
    }
  for (std::size_t place = 0; place < std::min<std::size_t>(top, relevant.size()); ++place)
    ideal += gain(place);
  return {hits / top, hits / static_cast<double>(relevant.size()), gained / ideal};
}

} // namespace

std::int64_t recommend(const Model& model, const Query& query, const Ratings* seen,
                       const SuggestionsCallback& take) {
  const EntriesByRow known = by_user(data_of(model), seen);
  answer(
      data_of(model), Likeness::prediction, query,
      [&](const std::vector<io::Index>& users) { return known.columns_of(users); }, take);
  return known.unknown_ids();
}

void similar_items(const Model& model, const Query& query, const SuggestionsCallback& take) {
  const auto themselves = [](const std::vector<io::Index>& items) {
    ColumnLists lists;
    for (const io::Index item : items)
      lists.push_back({item});
    return lists;
  };
  answer(data_of(model), Likeness::cosine, query, themselves, take);
}

RankingMetrics measure_ranking(const Model& model, int top, const Ratings& test,
                               const Ratings* seen) {
  const ModelData& data = data_of(model);
  const EntriesByRow held_out = by_user(data, &test);
  const EntriesByRow known = by_user(data, seen);
  const auto items = static_cast<io::Index>(data.ids.columns.count());
  constexpr double unit = 0x1p30; // sums in fixed point do not depend on the ranks
  std::array<std::int64_t, 4> sums{};
  const ColumnSearch search(data, Likeness::prediction);
  in_batches(data, data.ids.rows.count(), top, [&](Range own) {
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
    const auto lists = search.best(top, users, excluded);
    for (std::size_t q = 0; q < lists.size(); ++q) {
      const std::array<double, 3> scores = judge(lists[q], relevant[q], top);
      for (std::size_t k = 0; k < scores.size(); ++k)
        sums.at(k) += std::llround(scores.at(k) * unit);
      ++sums.back();
    }
  });
  communicator_of(data.context).sum_each(sums);
  const auto mean = [&](std::int64_t sum) {
    return sums.back() > 0 ? static_cast<double>(sum) / unit / static_cast<double>(sums.back())
                           : NAN;
  };
  return {mean(sums[0]), mean(sums[1]), mean(sums[2]), sums.back()};
}

} // namespace talus::mf
