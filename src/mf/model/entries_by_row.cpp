#include "mf/model/entries_by_row.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"

#include <numeric>

namespace talus::mf {
namespace {

bool fits_floats(const data::ValueStatistics& values) {
  const double size = std::max(values.maximum, -values.minimum);
  return size > 1e-20 && size < 1e20 && (values.deviation == 0 || size < 1e4 * values.deviation);
}

/// Fills `list`, given `for_each(visit)`, which visits the entries of this rank's rows.
template <class Value, class ForEach>
void sort_into(EntriesByRow& list, bool has_values, ForEach for_each) {
  list.offsets.assign(list.own.size() + 2, 0);
  std::int64_t* const next = list.offsets.data() + 1;
  const std::int64_t first = list.own.begin;
  for_each([&](const io::Entry& entry) { ++next[entry.row - first + 1]; });
  std::partial_sum(list.offsets.begin(), list.offsets.end(), list.offsets.begin());
  list.columns.resize(list.offsets.back());
  std::vector<Value> values(has_values ? list.columns.size() : 0);
  for_each([&](const io::Entry& entry) {
    const std::int64_t at = next[entry.row - first]++;
    list.columns[at] = entry.column;
    if (has_values)
      values[at] = static_cast<Value>(entry.value);
  });
  list.offsets.pop_back();

  const int workers = worth_threads(std::ssize(list.columns)) ? host_threads() : 1;
  run_on_workers("talus::mf::sort_rows", workers, workers, [&](int worker) {
    std::vector<std::pair<io::Index, Value>> row;
    const Range rows = share(list.own.size(), worker, workers);
    for (std::int64_t i = rows.begin; i < rows.end; ++i) {
      row.clear();
      for (std::int64_t at = list.offsets[i]; at < list.offsets[i + 1]; ++at)
        row.emplace_back(list.columns[at], has_values ? values[at] : 0);
      std::ranges::sort(row);
      for (std::int64_t at = list.offsets[i]; const auto& [column, value] : row) {
        if (has_values)
          values[at] = value;
        list.columns[at++] = column;
      }
    }
  });
  if (has_values)
    list.values = std::move(values);
}

/// `row_of` and `column_of` have the index of each slot.
EntriesByRow collect(const Communicator& comm, const data::RatingsData& ratings, std::int64_t rows,
                     const std::vector<io::Index>& row_of,
                     const std::vector<io::Index>& column_of) {
  const ProfilingRegion region("talus::mf::entries_by_row");
  const auto for_each_in = [&](int piece, auto visit) {
    ratings.entries.for_each_in(piece, [&](const io::Entry& entry) {
      if (row_of[entry.row] != io::no_index)
        visit(io::Entry{row_of[entry.row], column_of[entry.column], entry.value});
    });
  };
  io::EntryList arrived; // which a rank that is alone can do without
  const bool alone = comm.size() == 1;
  const std::int64_t rounds = alone ? 0 : comm.max(std::int64_t{ratings.entries.pieces()});
  for (int piece = 0; piece < rounds; ++piece) {
    std::vector<io::Entry> known;
    if (piece < ratings.entries.pieces())
      for_each_in(piece, [&](const io::Entry& entry) { known.push_back(entry); });
    comm::deliver(
        comm, known, [&](const io::Entry& entry) { return comm.owner(rows, entry.row); },
        [&](const io::Entry& entry) { arrived.push_back(entry); });
  }
  const auto for_each = [&](auto visit) {
    arrived.for_each(visit);
    for (int piece = 0; alone && piece < ratings.entries.pieces(); ++piece)
      for_each_in(piece, visit);
  };
  EntriesByRow list{rows, comm.share(rows), {}, {}, {}};
  comm.agree([&] {
    if (ratings.has_values && !fits_floats(ratings.statistics))
      sort_into<double>(list, true, for_each);
    else
      sort_into<float>(list, ratings.has_values, for_each);
  });
  return list;
}

} // namespace

EntriesByRow EntriesByRow::of_own(const Communicator& comm, const data::RatingsData& ratings) {
  return collect(comm, ratings, ratings.rows.ids.count(), ratings.rows.index_of_slot,
                 ratings.columns.index_of_slot);
}

EntriesByRow EntriesByRow::matched(const Communicator& comm, const data::RatingsData& ratings,
                                   const data::Ids& rows, const data::Ids& columns) {
  const auto row_of = rows.translate(comm, ratings.rows.ids, ratings.rows.index_of_slot);
  auto column_of = columns.translate(comm, ratings.columns.ids, ratings.columns.index_of_slot);
  for (std::size_t slot = 0; slot < column_of.size(); ++slot)
    if (column_of[slot] == io::no_index)
      column_of[slot] = static_cast<io::Index>(std::min<std::int64_t>(
          io::no_index, columns.count() + ratings.columns.index_of_slot[slot]));
  EntriesByRow list = collect(comm, ratings, rows.count(), row_of, column_of);
  list.unknown_ids =
      comm.sum(ratings.entries.size() - std::ranges::count_if(list.columns, [&](io::Index column) {
                 return column < columns.count();
               }));
  return list;
}

std::vector<io::Entry> EntriesByRow::entries_in(std::int64_t row) const {
  std::vector<io::Entry> entries;
  for (const io::Index column : columns_in(row))
    entries.push_back({static_cast<io::Index>(row), column, 0});
  const auto add_values = [&]<class Values>(const Values& all) {
    if constexpr (!std::is_same_v<Values, std::monostate>)
      for (std::int64_t at = offsets[row - own.begin]; io::Entry & entry : entries)
        entry.value = all[at++];
  };
  std::visit(add_values, values);
  return entries;
}

void EntriesByRow::add_columns_in(std::int64_t row, double least,
                                  std::vector<io::Index>& found) const {
  const std::size_t before = found.size();
  const auto add = [&]<class Values>(const Values& all) {
    for (std::int64_t at = offsets[row - own.begin]; at < offsets[row - own.begin + 1]; ++at) {
      if constexpr (!std::is_same_v<Values, std::monostate>)
        if (all[at] < static_cast<typename Values::value_type>(least)) // rounded as they are
          continue;
      if (found.size() == before || found.back() != columns[at])
        found.push_back(columns[at]);
    }
  };
  std::visit(add, values);
}

ColumnLists EntriesByRow::columns_of(const Communicator& comm, const std::vector<io::Index>& wanted,
                                     double least) const {
  // Strings are the one type of any length that ranks exchange.
  const auto packed = comm::look_up(
      comm, wanted,
      [&](io::Index row) { return row == io::no_index ? comm.rank() : comm.owner(rows, row); },
      [&](io::Index row) {
        std::vector<io::Index> distinct;
        if (row != io::no_index)
          add_columns_in(row, least, distinct);
        return std::string(reinterpret_cast<const char*>(distinct.data()),
                           distinct.size() * sizeof(io::Index));
      });
  ColumnLists result;
  result.reserve(packed.size());
  for (const std::string& bytes : packed)
    std::ranges::copy(bytes, reinterpret_cast<char*>(
                                 result.emplace_back(bytes.size() / sizeof(io::Index)).data()));
  return result;
}

} // namespace talus::mf
