#include "io/formats/delimited.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/output/table_writer.hpp"
#include "io/ratings/ratings_layout.hpp"
#include "io/text/dictionary.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace talus::io {
namespace {

/// What one thread has read. Its entries hold the numbers that its own dictionaries gave.
struct Part {
  Dictionary rows;
  Dictionary columns;
  EntryList entries;
  std::int64_t doubtful_comments = 0;
};

/// Holds entries back until the dictionary cells of their ids have reached the cache.
class PartBuilder {
public:
  void add(std::string_view row, std::string_view column, double value) {
    waiting_[count_] = {hold(row, part_.rows), hold(column, part_.columns), value};
    if (++count_ == waiting_.size())
      flush();
  }

  Part finish() && {
    flush();
    return std::move(part_);
  }

private:
  struct Waiting {
    Dictionary::Key row;
    Dictionary::Key column;
    double value = 0;
  };

  Dictionary::Key hold(std::string_view name, const Dictionary& dictionary) {
    const Dictionary::Key key(name);
    dictionary.prefetch(key);
    if (!key.is_whole())
      long_names_.append(name);
    return key;
  }

  void flush() {
    const char* next = long_names_.data();
    const auto number = [&](Dictionary::Key key, Dictionary& dictionary) {
      const std::size_t length = key.is_whole() ? 0 : key.length;
      return dictionary.add(key, {std::exchange(next, next + length), length});
    };
    for (const auto& [row, column, value] : std::span(waiting_).first(std::exchange(count_, 0)))
      part_.entries.push_back({number(row, part_.rows), number(column, part_.columns), value});
    long_names_.clear();
  }

  Part part_;
  std::array<Waiting, 64> waiting_;
  std::size_t count_ = 0;
  std::string long_names_;
};

void add_entry(std::span<const std::string_view> fields, const TableLayout& layout,
               PartBuilder& part) {
  const std::string_view row = fields[layout.chosen[0]];
  const std::string_view column = fields[layout.chosen[1]];
  if (row.empty() || column.empty())
    throw LineError(fmt::format("the {} id is missing", row.empty() ? "row" : "column"));
  part.add(row, column,
           layout.chosen.size() == 3 ? to_finite(fields[layout.chosen[2]], layout.decimal) : 0);
}

Part parse(LineReader& reader, const TableLayout& layout) {
  PartBuilder builder;
  const std::int64_t doubtful =
      for_each_record(reader, layout, [&](auto fields) { add_entry(fields, layout, builder); });
  Part part = std::move(builder).finish();
  part.doubtful_comments = doubtful;
  return part;
}

/// Appends the names of `dictionary` to `names`, and returns the slot of its first one.
Index append_names(Dictionary& dictionary, std::vector<std::string>& names) {
  const auto first = static_cast<Index>(names.size());
  for (std::string& name : std::exchange(dictionary, {}).take_names())
    names.push_back(std::move(name));
  return first;
}

/// Points out ids that may be misread lines, or misread bytes. Collective.
void remark_on_ids(const Communicator& comm, const std::string& path, RatingsData& data) {
  const auto is_garbled = [](const std::string& name) {
    return std::ranges::any_of(name, [](char c) { return (c & 0x80) != 0; }) &&
           json_text(name).find("\xef\xbf\xbd") != std::string::npos;
  };
  const std::vector<std::string> rows = data.rows.ids.own_names(comm);
  if (const std::int64_t count = comm.sum(std::ranges::count_if(rows, starts_with_comment_sign));
      count > 0)
    data.notes.push_back(fmt::format(
        "{}: {} row ids start with # or %; a comment needs a space after its sign", path, count));
  if (const std::int64_t count =
          comm.sum(std::ranges::count_if(rows, is_garbled) +
                   std::ranges::count_if(data.columns.ids.own_names(comm), is_garbled));
      count > 0)
    data.notes.push_back(fmt::format(
        "{}: {} ids are not UTF-8; give the encoding, as in `.encoding = CP1252`", path, count));
}

} // namespace

RatingsData read_delimited_ratings(const Source& source, const ReadOptions& options) {
  const Communicator& comm = source.comm();
  const TextFile& file = source.text();
  TableLayout layout;
  comm.agree([&] { layout = ratings_layout(file, options); });
  comm.require_same(fmt::format("the layout of {}", file.path()), describe_ratings(layout));
  std::vector<Part> parts(host_threads());
  parse_in_parallel(
      comm, file, layout.body,
      [&](int thread, LineReader& reader) { parts[thread] = parse(reader, layout); },
      layout.delimiter);

  RatingsData data;
  data.format = "delimited";
  data.layout = describe_ratings(layout);
  data.has_values = layout.chosen.size() == 3;
  data.notes = layout.notes;
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  std::int64_t comments = 0;
  for (Part& part : parts) {
    comments += part.doubtful_comments;
    const Index first_row = append_names(part.rows, row_names);
    const Index first_column = append_names(part.columns, column_names);
    if (first_row > 0)
      run_on_host("talus::io::join_parts", part.entries.pieces(), [&](int piece) {
        for (Entry& entry : part.entries.piece(piece)) {
          entry.row += first_row;
          entry.column += first_column;
        }
      });
    data.entries.splice(std::move(part.entries));
  }
  data.rows = named_axis(comm, row_names);
  data.columns = named_axis(comm, column_names);
  if (!layout.header.empty())
    data.id_headings = {lowercase(layout.header[layout.chosen[0]]),
                        lowercase(layout.header[layout.chosen[1]])};
  if (comments = comm.sum(comments); comments > 0)
    data.notes.push_back(fmt::format("{}: {} comments are built like entries, and are left out",
                                     file.path(), comments));
  remark_on_ids(comm, file.path(), data);
  return data;
}

} // namespace talus::io
