#include <talus/mf/recommend.hpp>

#include "io/text/fields.hpp"
#include "mf/recommend/popularity.hpp"
#include "mf/recommend/seen.hpp"
#include "mf/recommend/top_columns.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::mf {
namespace {

/// What is known of a batch of queries, beside their vectors.
struct Background {
  ColumnLists excluded;
  std::optional<NeighborScores> neighbors;
};
using FindBackground = std::function<Background(const std::vector<io::Index>& indices,
                                                const std::vector<std::string>& names)>;

/// The indices of this rank's `ids`. With `tolerated`, an unknown one is `no_index`.
std::vector<io::Index> find_queried(const ModelData& model, Side side,
                                    const std::vector<std::string>& ids, bool tolerated) {
  const Communicator& comm = communicator_of(model.context);
  std::vector<io::Index> indices = without_unused(model, side, model.ids[side].find(comm, ids));
  comm.agree([&] {
    if (const auto unknown = std::ranges::find(indices, io::no_index);
        unknown != indices.end() && !tolerated)
      throw Error(
          fmt::format("the model has no {} {}{}", side == Side::rows ? "user" : "item",
                      io::shown(ids[unknown - indices.begin()]),
                      side == Side::rows
                          ? "; for users that training lacked, see `.fold_in` and `.unknown_users`"
                          : ""));
  });
  return indices;
}

void answer(const ModelData& model, Likeness likeness, const Query& query, bool with_neighbors,
            const FindBackground& background_of, const SuggestionsCallback& take) {
  const Communicator& comm = communicator_of(model.context);
  const Side side = likeness == Likeness::cosine ? Side::columns : Side::rows;
  const UnknownUsers unknown = side == Side::rows ? query.unknown_users : UnknownUsers::error;
  const std::int64_t count = query.ids ? std::ssize(*query.ids) : model.ids[side].count();
  std::vector<std::string> own_ids; // looked up at once, so that a bad one stops all output
  if (query.ids)
    in_batches(model, count, query.top, [&](Range own) {
      own_ids.insert(own_ids.end(), query.ids->begin() + own.begin, query.ids->begin() + own.end);
    });
  const std::vector<io::Index> chosen =
      query.ids ? find_queried(model, side, own_ids, unknown != UnknownUsers::error)
                : std::vector<io::Index>();
  const std::vector<char> allowed = allowed_columns(model, query);
  std::vector<ScoredColumn> popular =
      unknown == UnknownUsers::popular ? recorded_popular(model) : std::vector<ScoredColumn>();
  if (unknown == UnknownUsers::popular && popular.empty())
    throw Error("this model does not know its popular items; train it again, or give "
                "`.unknown_users = skip`");
  std::erase_if(popular,
                [&](ScoredColumn item) { return !allowed.empty() && allowed[item.column] == 0; });

  const ColumnSearch search(model, likeness, count, with_neighbors, allowed);
  std::size_t next_chosen = 0;
  in_batches(model, count, query.top, [&](Range own) {
    std::vector<io::Index> queries = data::indices_in(own);
    std::vector<std::string> names =
        model.ids[side].names_of(comm, query.ids ? std::vector<io::Index>() : queries);
    for (std::size_t q = 0; query.ids && q < queries.size(); ++q, ++next_chosen) {
      queries[q] = chosen[next_chosen];
      names.push_back(own_ids[next_chosen]);
    }
    queries = without_unused(model, side, std::move(queries));
    const auto [barred, neighbors] = background_of(queries, names);
    auto lists = search.best(query.top, queries, barred, neighbors);
    std::vector<io::Index> columns;
    for (std::size_t q = 0; q < lists.size(); ++q) {
      if (queries[q] == io::no_index)
        lists[q] = first_not_among(popular, barred[q], query.top);
      for (const ScoredColumn& found : lists[q])
        columns.push_back(found.column);
    }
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

} // namespace

std::int64_t recommend(const Model& model, const Query& query, const Ratings* seen,
                       const SuggestionsCallback& take) {
  const ModelData& data = data_of(model);
  const Communicator& comm = communicator_of(data.context);
  const EntriesByRow* history =
      query.include_seen ? nullptr : history_to_exclude(data, seen != nullptr);
  // Users whom the model lacks have seen items too.
  const bool by_name = seen != nullptr && query.unknown_users == UnknownUsers::popular;
  std::optional<EntriesByRow> given;
  if (by_name) {
    given = EntriesByRow::matched(comm, data_of(*seen), data_of(*seen).rows.ids, data.ids.columns);
    data::require_some_known(data_of(*seen).source, data_of(*seen).statistics.count,
                             given->unknown_ids);
  } else if (seen != nullptr && data_of(*seen).statistics.count > 0) {
    given = by_user(data, *seen);
  }
  const bool with_neighbors = uses_neighbors(data, query.by) && (data.history || given);
  const auto background_of = [&](const std::vector<io::Index>& users,
                                 const std::vector<std::string>& names) {
    const auto in_given = by_name ? data_of(*seen).rows.ids.find(comm, names) : users;
    Background known{history != nullptr ? history->columns_of(comm, users)
                                        : ColumnLists(users.size()),
                     std::nullopt};
    if (given)
      unite(known.excluded, given->columns_of(comm, in_given));
    if (with_neighbors && data.history)
      known.neighbors = NeighborScores::of_users(data, *data.history, users);
    else if (with_neighbors && given)
      known.neighbors = NeighborScores::of_users(data, *given, in_given);
    return known;
  };
  answer(data, Likeness::prediction, query, with_neighbors, background_of, take);
  return given ? given->unknown_ids : 0;
}

void similar_items(const Model& model, const Query& query, const SuggestionsCallback& take) {
  const bool with_neighbors = model.has_neighbors() && model.is_implicit();
  const auto background_of = [&](const std::vector<io::Index>& items,
                                 const std::vector<std::string>&) {
    Background known;
    for (const io::Index item : items)
      known.excluded.push_back({item});
    if (with_neighbors)
      known.neighbors = NeighborScores::of_items(data_of(model), items);
    return known;
  };
  answer(data_of(model), Likeness::cosine, query, with_neighbors, background_of, take);
}

} // namespace talus::mf
