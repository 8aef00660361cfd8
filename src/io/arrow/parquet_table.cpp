#include "comm/deadline.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "io/arrow/parquet_column.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/columns/stored_table.hpp"

#include <talus/core/error.hpp>

#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <parquet/file_reader.h>

#include <utility>

namespace talus::io {
namespace {

/// The names of the columns that pandas has added for its index. They come last, like a label.
std::vector<std::string> index_of_pandas(const parquet::FileMetaData& footer) {
  const auto& metadata = footer.key_value_metadata();
  const int at = metadata ? metadata->FindKey("pandas") : -1;
  auto description = nlohmann::json::parse(at < 0 ? "" : metadata->value(at), nullptr, false);
  std::vector<std::string> names;
  if (description.contains("index_columns"))
    for (const auto& column : description["index_columns"])
      if (column.is_string())
        names.push_back(column);
  return names;
}

class ArrowTable final : public StoredTable {
public:
  ArrowTable(std::string name, const std::vector<std::string>& files) : name_(std::move(name)) {
    for (const std::string& file : files)
      guarded(file, [&] { add_file(file); });
    if (rows_ == 0)
      throw Error(fmt::format("{}: the file has no entries", name_));
  }

  const char* format() const override { return "parquet"; }

  TableHead head() const override {
    constexpr std::int64_t sampled_rows = 19;
    TableHead head{{.path = name_, .fields = names_.size()}, {names_}, true};
    RowGroup first = groups_.front();
    first.rows = std::min(first.rows, sampled_rows);
    for (std::size_t field = 0; field < names_.size(); ++field)
      if (ParquetColumn::is_nested(*first.footer->schema()->Column(static_cast<int>(field)))) {
        head.layout.dropped.push_back(field);
        head.layout.notes.push_back(fmt::format("{}: the column {} holds lists, and is left out",
                                                name_, shown(names_[field])));
      }
    for (const std::string& name : index_of_pandas(*first.footer))
      if (const auto at = std::ranges::find(names_, name);
          at != names_.end() && head.layout.other_fields().size() > 1)
        head.layout.dropped.push_back(at - names_.begin());
    Place place;
    read_group(first, std::vector(names_.size(), Use::text), place, [&](const Record& row) {
      head.lines.emplace_back(row.fields.begin(), row.fields.end());
    });
    return head;
  }

  void read_in_parallel(const Communicator& comm, const std::vector<Use>& uses,
                        const std::function<void(int, const Part&)>& read) const override {
    const ProfilingRegion region("talus::io::read_row_groups");
    const int threads = host_threads();
    const Range own = comm.share(rows_);
    const auto read_part = [&](int thread) {
      const Range part = share(own.size(), thread, threads);
      Place place;
      try {
        read(thread, [&](const Visit& visit) {
          for (const RowGroup& group : groups_) // each goes to whoever has its middle row
            if (const std::int64_t middle = group.rows_before + group.rows / 2 - own.begin;
                middle >= part.begin && middle < part.end)
              read_group(group, uses, place, visit);
        });
      } catch (const LineError& error) {
        throw Error(fmt::format("{}: row {}: {}", place.file, place.row + 1, error.what()));
      }
    };
    comm.agree([&] { run_on_host("talus::io::read_row_groups", threads, read_part); });
  }

private:
  struct RowGroup {
    std::string file;
    std::shared_ptr<parquet::FileMetaData> footer;
    int index;
    std::int64_t rows;
    std::int64_t first_row;   ///< in its file
    std::int64_t rows_before; ///< in all files
  };

  /// Of the row that is being visited.
  struct Place {
    std::string file;
    std::int64_t row = 0;
  };

  template <class Work>
  static void guarded(const std::string& file, Work work) try {
    work();
  } catch (const parquet::ParquetException& error) {
    throw Error(fmt::format("{}: cannot read it as Parquet: {}", file, error.what()));
  }

  void add_file(const std::string& file) {
    const auto footer = parquet::ParquetFileReader::OpenFile(file)->metadata();
    std::vector<std::string> names(footer->num_columns());
    for (int column = 0; column < footer->num_columns(); ++column)
      names[column] = footer->schema()->Column(column)->path()->ToDotString();
    if (names_.empty())
      names_ = names;
    if (names != names_ || names.empty())
      throw Error(fmt::format("{}: all files must have the same columns, in the same order", file));
    const std::int64_t rows_in_others = rows_;
    for (int index = 0; index < footer->num_row_groups(); ++index) {
      const std::int64_t rows = footer->RowGroup(index)->num_rows();
      if (rows < 0 || rows > std::numeric_limits<std::int32_t>::max())
        throw parquet::ParquetException("a row group has an impossible size");
      if (rows > 0)
        groups_.push_back({file, footer, index, rows, rows_ - rows_in_others, rows_});
      rows_ += rows;
    }
  }

  void read_group(const RowGroup& group, const std::vector<Use>& uses, Place& place,
                  const Visit& visit) const {
    // A batch of all columns should fit the cache.
    const std::int64_t batch = std::clamp<std::int64_t>(32'768 / std::ssize(names_), 64, 4096);
    place = {group.file, group.first_row};
    guarded(group.file, [&] {
      const auto reader = parquet::ParquetFileReader::OpenFile(
          group.file, false, parquet::default_reader_properties(), group.footer);
      const auto chunks = reader->RowGroup(group.index);
      std::vector<std::pair<std::size_t, ParquetColumn>> columns;
      for (std::size_t field = 0; field < uses.size(); ++field)
        if (uses[field] != Use::none)
          columns.emplace_back(field, ParquetColumn(chunks->Column(static_cast<int>(field)),
                                                    uses[field] == Use::number));
      std::vector<std::string_view> fields(names_.size());
      std::vector<double> stored(names_.size(), NAN);
      for (std::int64_t first = 0; first < group.rows; first += batch) {
        const std::int64_t count = std::min(batch, group.rows - first);
        for (auto& [field, column] : columns)
          column.read(count);
        for (std::int64_t i = 0; i < count; ++i, ++place.row) {
          for (const auto& [field, column] : columns) {
            fields[field] = column.text(i);
            stored[field] = column.number(i);
          }
          visit({fields, stored.data()});
        }
        comm::show_progress();
      }
    });
  }

  std::string name_;
  std::vector<std::string> names_;
  std::vector<RowGroup> groups_;
  std::int64_t rows_ = 0;
};

} // namespace

std::unique_ptr<StoredTable> open_parquet(const Communicator& comm, const std::string& name,
                                          const std::vector<std::string>& files) {
  for (const std::string& file : files)
    open_on_all_ranks(comm, file, file);
  std::unique_ptr<StoredTable> table;
  comm.agree([&] { table = std::make_unique<ArrowTable>(name, files); });
  return table;
}

} // namespace talus::io
