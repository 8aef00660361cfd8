#include "data/ratings/ratings_data.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus::data {

using namespace io;

namespace {

void make_axis_slots(EntryList& entries, Index Entry::* side, Axis& axis) {
  const std::int64_t count = axis.ids.count();
  if (count <= entries.size()) { // a slot for each index
    axis.index_of_slot.resize(count);
    std::iota(axis.index_of_slot.begin(), axis.index_of_slot.end(), Index{0});
    return;
  }
  for (int piece = 0; piece < entries.pieces(); ++piece) // a slot for each entry
    for (Entry& entry : entries.piece(piece)) {
      axis.index_of_slot.push_back(entry.*side);
      entry.*side = static_cast<Index>(axis.index_of_slot.size() - 1);
    }
}

} // namespace

RatingsData with_entries(const Communicator& comm, const RatingsData& other, EntryList entries) {
  const ValueStatistics statistics = describe_values(comm, entries);
  RatingsData data{other.source,   other.format, other.layout,     other.has_values,
                   other.headings, other.rows,   other.columns,    std::move(entries),
                   statistics,     {},           other.is_held_out};
  data.features = other.features;
  return data;
}

void keep_from(const Communicator& comm, RatingsData& data, double least) {
  if (!data.has_values || data.statistics.minimum >= least)
    return;
  data.entries.keep_if([&](const Entry& entry) { return entry.value >= least; });
  data.statistics = describe_values(comm, data.entries);
  data.times.reset();
  data.files.clear();
}

void keep_positive(const Communicator& comm, RatingsData& data) {
  if (!data.has_values || data.statistics.minimum > 0)
    return;
  keep_from(comm, data, std::numeric_limits<double>::min());
  if (data.statistics.count == 0)
    throw Error(
        fmt::format("{}: the values are counts, but none is above 0; see `.columns`", data.source));
}

RatingsData copy_of(const Communicator& comm, const RatingsData& other) {
  EntryList entries;
  comm.agree(
      [&] { other.entries.for_each([&](const Entry& entry) { entries.push_back(entry); }); });
  RatingsData copy = with_entries(comm, other, std::move(entries));
  copy.times = other.times;
  return copy;
}

void require_some_known(const std::string& source, std::int64_t entries, std::int64_t unknown) {
  if (unknown > 0 && unknown == entries)
    throw Error(
        fmt::format("{}: none of its {} entries has both a user and an item that training had; "
                    "check how its ids are written, and see `.columns`",
                    source, unknown));
}

Axis named_axis(const Communicator& comm, const std::vector<std::string>& names) {
  Numbering numbering = number_names(comm, names);
  return {std::move(numbering.ids), std::move(numbering.indices)};
}

void make_slots(RatingsData& data) {
  make_axis_slots(data.entries, &Entry::row, data.rows);
  make_axis_slots(data.entries, &Entry::column, data.columns);
}

void number_axes(RatingsData& data, std::int64_t rows, std::int64_t columns, int first_number) {
  data.rows.ids = Ids::numbered(rows, first_number);
  data.columns.ids = Ids::numbered(columns, first_number);
  make_slots(data);
}

} // namespace talus::data
