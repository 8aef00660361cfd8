#include "mf/recommend/seen.hpp"

#include "comm/exchange.hpp"

#include <talus/core/error.hpp>

namespace talus::mf {
namespace {

/// For ratings that were joined from several files, and still have all their entries.
void require_each_file_known(const ModelData& model, const data::RatingsData& data) {
  std::vector<std::int64_t> ends;
  ends.reserve(data.files.size());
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
    data::require_some_known(data.files[file].first, data.files[file].second, unknown[file]);
}

} // namespace

EntriesByRow by_user(const ModelData& model, const Ratings& ratings) {
  const data::RatingsData& data = data_of(ratings);
  EntriesByRow entries = EntriesByRow::matched(communicator_of(model.context), data, model.ids.rows,
                                               model.ids.columns);
  if (!data.is_held_out)
    data::require_some_known(data.source, data.statistics.count, entries.unknown_ids);
  if (entries.unknown_ids > 0)
    require_each_file_known(model, data);
  return entries;
}

const EntriesByRow* history_to_exclude(const ModelData& model, bool has_substitute) {
  if (!model.history_fault.empty() && !has_substitute)
    throw Error(model.history_fault + "; put the right file there, or give the pairs that users "
                                      "have seen as `.exclude`, or give `.include_seen`");
  return model.history.get();
}

bool uses_neighbors(const ModelData& model, Order order) {
  if (order == Order::rating && model.objective().implicit)
    throw OptionError("`.by = rating` needs a model of ratings, and this one is for lists alone");
  return order == Order::choice && model.neighbors;
}

std::vector<char> allowed_columns(const ModelData& model, const Query& query) {
  const UnusedIds& unused = model.unused.columns;
  if (!query.only_items && query.skip_items.empty() && unused.count == 0)
    return {};
  const Communicator& comm = communicator_of(model.context);
  std::vector<char> allowed(model.ids.columns.count(), query.only_items ? 0 : 1);
  const auto mark = [&](const std::vector<std::string>& items, char value) {
    for (const io::Index column : model.ids.columns.find(comm, items))
      if (column != io::no_index)
        allowed[column] = value;
  };
  mark(query.only_items.value_or(std::vector<std::string>()), 1);
  if (unused.count > 0) {
    const std::vector<char> marks = joined(comm, unused.own);
    std::ranges::transform(allowed, marks, allowed.begin(), [](char is_allowed, char mark) {
      return mark != 0 ? char{0} : is_allowed;
    });
  }
  if (query.only_items && std::ranges::count(allowed, 1) == 0)
    throw Error("the model has none of the items in `.only_items`");
  mark(query.skip_items, 0);
  return allowed;
}

void unite(ColumnLists& lists, const ColumnLists& more) {
  for (std::size_t q = 0; q < lists.size(); ++q) {
    std::vector<io::Index> both;
    std::ranges::set_union(lists[q], more[q], std::back_inserter(both));
    lists[q] = std::move(both);
  }
}

} // namespace talus::mf
