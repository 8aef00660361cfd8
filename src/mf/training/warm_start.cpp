#include "mf/training/warm_start.hpp"

#include "comm/exchange.hpp"
#include "mf/objective/objectives.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::mf {
namespace {

/// For each of this rank's entries of `history`, whether one of the `sets` has its pair.
std::vector<bool> pairs_among(const ModelData& start, const EntriesByRow& history,
                              const std::vector<const data::RatingsData*>& sets) {
  std::vector<bool> is_among(history.columns.size());
  for (const data::RatingsData* set : sets) {
    const EntriesByRow given = EntriesByRow::matched(communicator_of(start.context), *set,
                                                     start.ids.rows, start.ids.columns);
    std::size_t at = 0;
    for (std::int64_t row = history.own.begin; row < history.own.end; ++row)
      for (const io::Index column : history.columns_in(row)) {
        is_among[at] = is_among[at] || std::ranges::binary_search(given.columns_in(row), column);
        ++at;
      }
  }
  return is_among;
}

/// Appends `other`, whose ids `all` has too.
void append(const Communicator& comm, data::RatingsData& all, data::RatingsData other) {
  const auto add_slots = [&](data::Axis& axis, const data::Axis& more) {
    const auto first = static_cast<io::Index>(axis.index_of_slot.size());
    std::ranges::copy(axis.ids.translate(comm, more.ids, more.index_of_slot),
                      std::back_inserter(axis.index_of_slot));
    return first;
  };
  const io::Index first_row = add_slots(all.rows, other.rows);
  const io::Index first_column = add_slots(all.columns, other.columns);
  all.entries.splice(std::move(other.entries), first_row, first_column);
  all.statistics = data::describe_values(comm, all.entries);
  all.times.reset();
  all.files.clear();
}

} // namespace

std::int64_t add_ids(const Communicator& comm, const data::Ids& old, data::Axis& axis) {
  const std::vector<io::Index> found = old.translate(comm, axis.ids, axis.index_of_slot);
  const std::int64_t known = comm.sum(std::ssize(found) - std::ranges::count(found, io::no_index));
  if (old.first_number() && axis.ids.first_number()) {
    axis.ids = data::Ids::numbered(std::max(old.count(), axis.ids.count()),
                                   axis.ids.first_number().value_or(0));
    return known;
  }
  // Every id keeps the spelling that the model has for it.
  const auto name_as_known = [&](const std::vector<io::Index>& indices) {
    std::vector<std::string> names = axis.ids.names_of(comm, indices);
    std::vector<io::Index> matched = old.find(comm, names);
    std::vector<io::Index> present = matched;
    std::erase(present, io::no_index);
    std::vector<std::string> spellings = old.names_of(comm, present);
    for (std::size_t i = 0, next = 0; i < names.size(); ++i)
      if (matched[i] != io::no_index)
        names[i] = std::move(spellings[next++]);
    return names;
  };
  std::vector<std::string> names = name_as_known(axis.index_of_slot);
  std::ranges::move(name_as_known(data::indices_in(comm.share(axis.ids.count()))),
                    std::back_inserter(names));
  std::ranges::move(old.own_names(comm), std::back_inserter(names));
  data::Numbering numbering = data::number_names(comm, names);
  numbering.indices.resize(axis.index_of_slot.size());
  axis = {std::move(numbering.ids), std::move(numbering.indices)};
  return known;
}

std::string add_history(const ModelData& start, data::RatingsData& entries, const Ratings* test) {
  const Communicator& comm = communicator_of(start.context);
  const EntriesByRow& history = *start.history;
  std::vector<const data::RatingsData*> sets{&entries};
  if (test != nullptr && data_of(*test).is_held_out)
    sets.push_back(&data_of(*test));
  const std::vector<bool> recurs = pairs_among(start, history, sets);
  const std::int64_t total = comm.sum(std::ssize(recurs));
  // A file that has nearly all the old pairs is the whole log, and has their counts already.
  const bool is_whole_log =
      10 * comm.sum(std::count(recurs.begin(), recurs.end(), true)) >= 9 * total;
  const bool replaces = is_whole_log || !start.objective().implicit || start.number("min_value");

  // Beside counts, a bare pair counts once. Beside ratings, it is a like.
  const bool has_values = entries.has_values || history.has_values();
  data::RatingsData old;
  old.rows.ids = start.ids.rows;
  old.columns.ids = start.ids.columns;
  comm.agree([&] {
    if (has_values && !entries.has_values)
      entries.entries.keep_if([like = std::max(1.0, start.least_like())](io::Entry& entry) {
        entry.value = like;
        return true;
      });
    std::size_t at = 0;
    for (std::int64_t row = history.own.begin; row < history.own.end; ++row)
      for (const auto& [i, j, value] : history.entries_in(row))
        if (!recurs[at++] || !replaces)
          old.entries.push_back({i, j, has_values && !history.has_values() ? 1 : value});
    data::make_slots(old);
  });
  entries.has_values = has_values;
  const std::int64_t added = comm.sum(old.entries.size());
  append(comm, entries, std::move(old));
  if (added == total)
    return fmt::format("training goes on with the {} entries of the model's history too", total);
  return fmt::format("the entries of {} replace {} of the {} in the model's history{}",
                     entries.source, total - added, total,
                     added > 0 ? ", and training goes on with the rest too" : "");
}

Ratings with_ids_of(const ModelData& start, const Options& options, Ratings ratings) {
  if (const Method method = start.objective().method; method != options.method)
    throw OptionError(
        fmt::format("the model to start from was trained {}",
                    method == Method::recommender
                        ? "on ratings, with no `.method`"
                        : fmt::format("with `.method = {}`", name_in(method_names, method))));
  if (start.rank != options.rank)
    throw OptionError(fmt::format("the model to start from has `.rank = {}`, and not {}",
                                  start.rank, options.rank));
  if (options.nonnegative && !start.is_nonnegative())
    throw OptionError("the model to start from was trained without `.nonnegative`");
  const Communicator& comm = communicator_of(start.context);
  data::RatingsData& data = data_of(ratings);
  const std::int64_t known_rows = add_ids(comm, start.ids.rows, data.rows);
  if (!start.history_fault.empty() && options.history)
    throw Error(start.history_fault + "; put the right file there, or train on all entries with "
                                      "`.history = false`");
  if (known_rows + add_ids(comm, start.ids.columns, data.columns) == 0)
    throw Error(
        fmt::format("{}: the model to start from has none of its users and items; see `.columns`",
                    data.source));
  return ratings;
}

void start_from(const ModelData& start, Side side, const data::Ids& ids, Scaling scaling,
                Solver& solver) {
  // Steps shrink with the errors met so far. From 0, the first would undo what is known.
  // BPR takes many more steps, so it needs shorter ones to settle where a fresh run does.
  const double errors_so_far = start.objective().method == Method::bpr ? 1000 : 20;
  const Communicator& comm = communicator_of(start.context);
  const MatrixSlice state = solver.everything(side);
  const auto indices = without_unused(
      start, side, start.ids[side].translate(comm, ids, data::indices_in(comm.share(ids.count()))));
  const double ratio = start.scale / scaling.scale;
  const std::size_t width = start.rank + 1;
  const std::size_t bias = state.values.extent(1) - 2;
  comm::in_rounds(comm, std::ssize(indices), width * sizeof(double), [&](Range range) {
    const auto records =
        fetch_records(start, side, {indices.begin() + range.begin, indices.begin() + range.end});
    for (std::int64_t i = range.begin; i < range.end; ++i) {
      if (indices[i] == io::no_index)
        continue;
      // The new values have another mean and scale, and the predictions must stay.
      const double* record = &records[(i - range.begin) * width];
      std::transform(record, record + start.rank, &state.values(i, 0),
                     [&](double x) { return x * std::sqrt(ratio); });
      state.values(i, bias) =
          record[start.rank] * ratio + (start.mean - scaling.mean) / (2 * scaling.scale);
      state.values(i, bias + 1) = errors_so_far;
    }
  });
  solver.assign(side, Solver::Extent::everything, state);
}

} // namespace talus::mf
