#include "comm/exchange.hpp"
#include "io/features/encoding.hpp"
#include "io/features/row_list.hpp"
#include "io/formats/source.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::io {

Table rows_as_samples(const Source& source, const RatingsData& matrix) {
  const Communicator& comm = source.comm();
  const std::int64_t rows = matrix.rows.ids.count();
  const std::int64_t columns = matrix.columns.ids.count();
  if (columns > most_features)
    throw Error(fmt::format("{}: there are {} features; the limit is {}", source.path(), columns,
                            most_features));
  const Range own = comm.share(rows);
  std::vector<Entry> read;
  std::vector<Entry> entries;
  comm.agree([&] {
    require_room(source.path(), own.size(), 4, sizeof(std::int64_t)); // even empty rows need some
    matrix.entries.for_each([&](const Entry& entry) {
      read.push_back({matrix.rows.index_of_slot[entry.row],
                      matrix.columns.index_of_slot[entry.column], entry.value});
    });
  });
  comm::deliver(
      comm, read, [&](const Entry& entry) { return comm.owner(rows, entry.row); },
      [&](const Entry& entry) { entries.push_back(entry); });
  std::ranges::sort(entries, {},
                    [](const Entry& e) { return std::tuple(e.row, e.column, e.value); });

  std::vector<RowList> lists(1);
  lists[0].width = columns;
  auto next = entries.begin();
  for (std::int64_t row = own.begin; row < own.end; ++row) {
    while (next != entries.end() && next->row == row) {
      Entry sum = *next++;
      for (; next != entries.end() && next->row == row && next->column == sum.column; ++next)
        sum.value += next->value;
      lists[0].add_entry(sum.column, sum.value);
    }
    lists[0].end_sparse_row();
  }
  Table table = join_rows(comm, source.path(), std::move(lists), Storage::sparse, 0);
  table.format = matrix.format;
  table.layout = matrix.layout + ", a sample in each row";
  table.encoding = std::make_shared<const Encoding>(Encoding{columns});
  return table;
}

} // namespace talus::io
