#include "mf/recommend/entries_by_row.hpp"

#include "comm/exchange.hpp"

#include <tuple>

namespace talus::mf {
namespace {

/// For ratings that were joined from several files, and still have all their entries.
void require_each_file_known(const ModelData& model, const io::RatingsData& data) {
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
    io::require_some_known(data.files[file].first, data.files[file].second, unknown[file]);
}

} // namespace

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

EntriesByRow::EntriesByRow(const Communicator& comm, const io::RatingsData& ratings,
                           const io::Ids& rows, const io::Ids& columns)
    : comm_(comm), rows_(rows.count()) {
  const auto row_of = rows.translate(comm, ratings.rows.ids, ratings.rows.index_of_slot);
  auto column_of = columns.translate(comm, ratings.columns.ids, ratings.columns.index_of_slot);
  for (std::size_t slot = 0; slot < column_of.size(); ++slot)
    if (column_of[slot] == io::no_index)
      column_of[slot] = static_cast<io::Index>(std::min<std::int64_t>(
          io::no_index, columns.count() + ratings.columns.index_of_slot[slot]));

  const std::int64_t rounds = comm.max(std::int64_t{ratings.entries.pieces()});
  for (int piece = 0; piece < rounds; ++piece) {
    std::vector<io::Entry> known;
    if (piece < ratings.entries.pieces())
      ratings.entries.for_each_in(piece, [&](const io::Entry& entry) {
        if (row_of[entry.row] != io::no_index)
          known.push_back({row_of[entry.row], column_of[entry.column], entry.value});
      });
    comm::deliver(
        comm, known, [&](const io::Entry& entry) { return comm.owner(rows_, entry.row); },
        [&](const io::Entry& entry) { entries_.push_back(entry); });
  }
  unknown_ids_ = comm.sum(ratings.entries.size() -
                          std::ranges::count_if(entries_, [&](const io::Entry& entry) {
                            return entry.column < columns.count();
                          }));
  std::ranges::sort(entries_, [](const io::Entry& a, const io::Entry& b) {
    return std::tie(a.row, a.column, a.value) < std::tie(b.row, b.column, b.value);
  });
}

std::span<const io::Entry> EntriesByRow::of(io::Index row) const {
  const auto found =
      std::equal_range(entries_.begin(), entries_.end(), io::Entry{row, 0, 0},
                       [](const io::Entry& a, const io::Entry& b) { return a.row < b.row; });
  return {found.first, found.second};
}

std::vector<std::vector<io::Index>>
EntriesByRow::columns_of(const std::vector<io::Index>& rows) const {
  // Strings are the one type of any length that ranks exchange.
  const auto packed = comm::look_up(
      comm_, rows,
      [&](io::Index row) { return row == io::no_index ? comm_.rank() : comm_.owner(rows_, row); },
      [&](io::Index row) {
        std::vector<io::Index> columns;
        for (const io::Entry& entry : of(row))
          if (columns.empty() || columns.back() != entry.column)
            columns.push_back(entry.column);
        return std::string(reinterpret_cast<const char*>(columns.data()),
                           columns.size() * sizeof(io::Index));
      });
  std::vector<std::vector<io::Index>> result;
  result.reserve(packed.size());
  for (const std::string& bytes : packed)
    std::ranges::copy(bytes, reinterpret_cast<char*>(
                                 result.emplace_back(bytes.size() / sizeof(io::Index)).data()));
  return result;
}

} // namespace talus::mf
