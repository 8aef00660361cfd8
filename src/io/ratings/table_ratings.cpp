#include "io/ratings/table_ratings.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/columns/census.hpp"
#include "io/output/table_writer.hpp"
#include "io/ratings/ratings_layout.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/values.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <array>
#include <map>
#include <set>
#include <utility>

namespace talus::io {
namespace {

bool skips_unrated(const ReadOptions& options) {
  return options.skip_unrated.value_or(options.require_values);
}

/// What one thread has read. Its entries hold the numbers that its own dictionaries gave.
struct Part {
  Dictionary rows;
  Dictionary columns;
  EntryList entries;
  std::int64_t doubtful_comments = 0;
  std::int64_t unrated = 0;
  std::vector<double> times;
  std::array<std::int64_t, 2> missing_ids{};
};

/// Holds entries back until the dictionary cells of their ids have reached the cache.
class PartBuilder {
public:
  void add(std::string_view row, std::string_view column, double value) {
    waiting_[count_] = {hold(row, part_.rows), hold(column, part_.columns), value};
    if (++count_ == waiting_.size())
      flush();
  }

  Part& part() { return part_; }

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

/// The value of a line that `quick_number` has not read. NaN if it is missing.
[[gnu::noinline]] double unusual_value(const Record& record, const TableLayout& layout,
                                       const ReadOptions& options) {
  const std::size_t field = layout.chosen[2];
  const double stored = record.stored_number(field);
  if (std::isinf(stored))
    throw LineError("the value is not finite");
  const std::string_view text = record.fields[field];
  if (!std::isnan(stored) || (options.missing == Missing::fill && is_missing_number(text)))
    return stored;
  try {
    // Among ratings, 4,500 is a slip rather than thousands, unless the user names the decimal sign.
    return is_numeric(text) && !options.text.decimal ? parse_finite(text, layout.decimal)
                                                     : to_finite_amount(text, layout.decimal);
  } catch (const LineError& error) {
    const bool may_be_header = layout.header.empty() && is_name(text);
    throw LineError(error.what() +
                    std::string(may_be_header ? "; see also `.columns` and `.header`" : ""));
  }
}

/// False if the row is skipped.
[[gnu::always_inline]] inline bool add_entry(const Record& record, const TableLayout& layout,
                                             const ReadOptions& options, PartBuilder& builder) {
  const std::string_view row = record.fields[layout.chosen[0]];
  const std::string_view column = record.fields[layout.chosen[1]];
  if (row.empty() || column.empty()) {
    if (options.missing == Missing::error || options.skip_unrated == false)
      throw LineError(fmt::format("the {} id is missing", row.empty() ? "row" : "column"));
    ++builder.part().missing_ids[row.empty() ? 0 : 1];
    return false;
  }
  double value = layout.chosen.size() == 3
                     ? quick_number(record.fields[layout.chosen[2]], sign_of(layout.decimal))
                     : 0;
  if (std::isnan(value))
    value = unusual_value(record, layout, options);
  if (std::isnan(value)) {
    ++builder.part().unrated;
    if (skips_unrated(options))
      return false;
  }
  builder.add(row, column, value);
  return true;
}

/// How the column of times is written: as dates, or as numbers of any unit. Collective.
ColumnType type_of_times(const Records& records, const TableLayout& layout, std::size_t field) {
  std::vector<Use> uses(layout.fields, Use::none);
  uses[field] = Use::number;
  const ColumnCensus census = take_census(records, layout, uses)[field];
  try {
    return census.type_as(census.kind() == kind_number ? kind_number : kind_time, layout.decimal);
  } catch (const LineError& error) {
    throw Error(
        fmt::format("{}: in column {}, {}", layout.path, layout.name_of(field), error.what()));
  }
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
  const std::vector<std::string> columns = data.columns.ids.own_names(comm);
  const auto count_ids = [&](const auto& test) {
    return comm.sum(std::ranges::count_if(rows, test) + std::ranges::count_if(columns, test));
  };
  if (const std::int64_t count = count_ids(is_garbled); count > 0)
    data.notes.push_back(fmt::format(
        "{}: {} ids are not UTF-8; give the encoding, as in `.encoding = CP1252`", path, count));
  // Where all ids of a side are written so, no two can mean the same number.
  const auto count_mixed = [&](const std::vector<std::string>& ids) {
    const std::int64_t count = comm.sum(std::ranges::count_if(
        ids, [](const std::string& id) { return !without_zero_fraction(id).empty(); }));
    return count < comm.sum(std::ssize(ids)) ? count : 0;
  };
  const std::int64_t mixed_rows = count_mixed(rows);
  if (const std::int64_t count = mixed_rows + count_mixed(columns); count > 0)
    data.notes.push_back(fmt::format(
        "{}: {} ids are whole numbers with a decimal point; a model that lacks an id such as "
        "51.0 matches it to 51, but in training they are two ids",
        path, count));
}

/// Numbers the ids of all threads and ranks. Collective.
RatingsData join_parts(const Communicator& comm, const std::string& path, std::vector<Part> parts) {
  RatingsData data;
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  std::array<std::int64_t, 4> counts{};
  auto& [comments, unrated, without_row, without_column] = counts;
  for (Part& part : parts) {
    comments += part.doubtful_comments;
    unrated += part.unrated;
    without_row += part.missing_ids[0];
    without_column += part.missing_ids[1];
    const Index first_row = append_names(part.rows, row_names);
    const Index first_column = append_names(part.columns, column_names);
    data.entries.splice(std::move(part.entries), first_row, first_column);
  }
  data.rows = named_axis(comm, row_names);
  data.columns = named_axis(comm, column_names);
  comm.sum_each(counts);
  data.unrated = unrated;
  data.missing_ids = {without_row, without_column};
  if (comments > 0)
    data.notes.push_back(
        fmt::format("{}: {} comments are built like entries, and are left out", path, comments));
  if (const std::int64_t without_id = without_row + without_column; without_id > 0)
    data.notes.push_back(
        fmt::format("{}: rows with a missing id are skipped: {}", path, without_id));
  remark_on_ids(comm, path, data);
  return data;
}

} // namespace

RatingsData read_table_ratings(const Records& records, const ReadOptions& given) {
  const Communicator& comm = records.comm();
  ReadOptions options;
  TableLayout layout;
  comm.agree([&] {
    options = excusing_feedback(records.head(), given);
    layout = ratings_layout(records.head(), options);
  });
  comm.require_same(fmt::format("the layout of {}", layout.path), describe_ratings(layout));
  std::vector<Use> uses(layout.fields, Use::none);
  for (std::size_t role = 0; role < layout.chosen.size(); ++role)
    uses[layout.chosen[role]] = role < 2 ? Use::text : Use::number;
  const ColumnType times =
      layout.time ? type_of_times(records, layout, *layout.time) : ColumnType{};
  if (layout.time)
    uses[*layout.time] = Use::text;
  std::vector<Part> parts(host_threads());
  records.read_in_parallel(layout, uses, [&](int thread, const auto& for_each) {
    PartBuilder builder;
    builder.part().doubtful_comments = for_each([&](const Record& record) {
      if (add_entry(record, layout, options, builder) && layout.time)
        builder.part().times.push_back(times.value_of(record.fields[*layout.time]));
    });
    parts[thread] = std::move(builder).finish();
  });
  std::vector<double> all_times;
  for (Part& part : parts)
    std::ranges::copy(std::exchange(part.times, {}), std::back_inserter(all_times));

  RatingsData data = join_parts(comm, layout.path, std::move(parts));
  if (layout.time)
    data.times = std::move(all_times);
  data.format = records.format();
  data.layout = describe_ratings(layout);
  data.has_values = layout.chosen.size() == 3;
  data.notes.insert(data.notes.begin(), layout.notes.begin(), layout.notes.end());
  for (std::size_t role = 0; role < layout.chosen.size() && !layout.header.empty(); ++role)
    data.headings.push_back(layout.header[layout.chosen[role]]);
  if (data.unrated > 0)
    data.notes.push_back(fmt::format("{}: {}: {}", layout.path,
                                     skips_unrated(options)
                                         ? "rows with a missing value are skipped"
                                         : "no value is used, since some are missing",
                                     data.unrated));
  if (data.unrated > 0 && !skips_unrated(options)) {
    data.has_values = false;
    data.entries.keep_if([](Entry& entry) {
      entry.value = 0;
      return true;
    });
  }
  return data;
}

std::optional<std::string> item_list_delimiter(const TextFile& file) {
  constexpr std::size_t sampled_lines = 200;
  const std::string delimiter = delimiter_of(file);
  FieldSplitter splitter(delimiter);
  std::set<std::string, std::less<>> users;
  std::map<std::size_t, std::size_t> lines_of_length;
  bool fits = true;
  const auto is_no_id = [](std::string_view field) {
    return is_missing(field) || decimal_sign_of(field) || field.find(' ') != std::string_view::npos;
  };
  const auto visit = [&](std::string_view line, TextPosition) {
    if (line.find('"') != std::string_view::npos)
      return fits = false;
    const auto fields = splitter.split(is_comment(line) ? "" : line);
    if (std::ranges::all_of(fields, &std::string_view::empty))
      return true;
    ++lines_of_length[fields.size()];
    fits = users.emplace(fields[0]).second && std::ranges::none_of(fields, is_no_id);
    return fits && users.size() < sampled_lines;
  };
  scan_head(file, visit);
  // A table with a title or a few broken lines is not a list.
  const bool is_ragged = std::ranges::all_of(
      lines_of_length, [&](const auto& lines) { return 4 * lines.second <= 3 * users.size(); });
  return fits && is_ragged && (lines_of_length.size() > 2 || users.size() > 10)
             ? std::optional(delimiter)
             : std::nullopt;
}

RatingsData read_item_lists(const Communicator& comm, const TextFile& file,
                            const std::string& delimiter) {
  std::vector<Part> parts(host_threads());
  parse_in_parallel(comm, file, file.start(), [&](int thread, LineReader& reader) {
    PartBuilder builder;
    FieldSplitter splitter(delimiter);
    for (std::string_view line; reader.next(line);) {
      const auto fields = splitter.split(is_comment(line) ? "" : line);
      for (std::size_t i = 1; i < fields.size(); ++i) {
        if (fields[0].empty() && !fields[i].empty())
          throw LineError("the row id is missing");
        if (!fields[i].empty())
          builder.add(fields[0], fields[i], 0);
      }
    }
    parts[thread] = std::move(builder).finish();
  });
  RatingsData data = join_parts(comm, file.path(), std::move(parts));
  data.format = "item-lists";
  data.layout = "a user and then a list of items on each line";
  data.has_values = false;
  return data;
}

} // namespace talus::io
