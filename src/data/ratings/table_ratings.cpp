#include "core/kokkos/host_threads.hpp"
#include "data/ratings/readers.hpp"
#include "data/schema/census.hpp"
#include "data/schema/names.hpp"
#include "io/output/table_writer.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/fields.hpp"
#include "machine/memory.hpp"

#include <fmt/format.h>

#include <set>

namespace talus::data {

using namespace io;

namespace {

/// What one thread has read. Its entries hold the numbers that its own dictionaries gave.
struct ThreadEntries {
  Dictionary rows;
  Dictionary columns;
  EntryList entries;
  std::int64_t unrated = 0;
  std::vector<double> times;
  std::array<std::int64_t, 2> missing_ids{};
};

/// Holds entries back until the dictionary cells of their ids have reached the cache.
class EntryBuilder {
public:
  void add(std::string_view row, std::string_view column, double value) {
    waiting_[count_] = {hold(row, part_.rows), hold(column, part_.columns), value};
    if (++count_ == waiting_.size())
      flush();
  }

  ThreadEntries& part() { return part_; }

  ThreadEntries finish() && {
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

  ThreadEntries part_;
  std::array<Waiting, 64> waiting_;
  std::size_t count_ = 0;
  std::string long_names_;
};

/// Turns the rows of a table into entries.
class EntryReader {
public:
  EntryReader(const Table& table, const RatingColumns& columns, const ReadOptions& options)
      : table_(table), columns_(columns), options_(options),
        skips_gaps_(options.missing != Missing::error && options.skip_unrated != false),
        ids_may_be_marks_(table.marks_gaps && options.missing != Missing::empty &&
                          options.skip_unrated != false) {}

  ThreadEntries read(Rows& rows, const ColumnType& times) const {
    const std::size_t users = columns_.chosen[0];
    const std::size_t items = columns_.chosen[1];
    const std::size_t values = columns_.chosen.back();
    const bool has_values = columns_.chosen.size() == 3;
    const char sign = sign_of(table_.decimal);
    EntryBuilder builder;
    while (rows.next()) {
      const std::string_view user = rows.text(users);
      const std::string_view item = rows.text(items);
      if (is_gap(user) || is_gap(item)) {
        if (!skips_gaps_)
          throw LineError(fmt::format("the {} id is missing", is_gap(user) ? "row" : "column"));
        ++builder.part().missing_ids[is_gap(user) ? 0 : 1];
        continue;
      }
      double value = has_values ? quick_number(rows.text(values), sign) : 0;
      if (std::isnan(value))
        value = unusual_value(rows, values);
      if (std::isnan(value)) {
        ++builder.part().unrated;
        if (columns_.skips_unrated)
          continue;
      }
      builder.add(user, item, value);
      if (columns_.time)
        builder.part().times.push_back(time_of(rows, *columns_.time, times));
    }
    return std::move(builder).finish();
  }

private:
  bool is_gap(std::string_view id) const {
    return id.empty() || (id.back() > '9' && ids_may_be_marks_ && is_missing(id));
  }

  /// NaN if it is missing.
  [[gnu::noinline]] double unusual_value(const Rows& rows, std::size_t column) const {
    const bool is_stored = table_.columns[column].has_numbers();
    if (is_stored && std::isinf(rows.number(column)))
      throw LineError("the value is not finite");
    if (is_stored && !std::isnan(rows.number(column)))
      return rows.number(column);
    const std::string_view text = rows.text(column);
    if (options_.missing != Missing::error && is_missing(text, Among::numbers))
      return NAN;
    // Among ratings, 4,500 is a slip rather than thousands, unless the user names the decimal sign.
    return is_numeric(text) && !options_.text.decimal ? parse_finite(text, table_.decimal)
                                                      : to_finite_amount(text, table_.decimal);
  }

  double time_of(const Rows& rows, std::size_t column, const ColumnType& type) const {
    const bool is_stored = table_.columns[column].has_numbers();
    if (is_stored ? !std::isfinite(rows.number(column))
                  : is_missing(rows.text(column), Among::numbers))
      throw LineError("the time is missing");
    return is_stored ? rows.number(column) : type.value_of(rows.text(column));
  }

  const Table& table_;
  const RatingColumns& columns_;
  const ReadOptions& options_;
  bool skips_gaps_;
  bool ids_may_be_marks_;
};

/// How a column of times is written: as dates, or as numbers of any unit. Collective.
ColumnType type_of_times(const Table& table, std::optional<std::size_t> column) {
  if (!column || table.columns[*column].has_numbers())
    return {};
  std::vector<Use> uses(table.columns.size(), Use::none);
  uses[*column] = Use::number;
  const ColumnCensus census = take_census(table, uses)[*column];
  try {
    return census.type_as(census.kind() == kind_number ? kind_number : kind_time, table.decimal);
  } catch (const LineError& error) {
    throw Error(
        fmt::format("{}: in column {}, {}", table.source, table.name_of(*column), error.what()));
  }
}

/// Appends the names of `dictionary` to `names`, and returns the slot of its first one.
Index append_names(Dictionary& dictionary, std::vector<std::string>& names) {
  const auto first = static_cast<Index>(names.size());
  for (std::string& name : std::exchange(dictionary, {}).take_names())
    names.push_back(std::move(name));
  return first;
}

/// Points out ids that may be misread lines, misread bytes, or one id in two spellings. Collective.
void remark_on_ids(const Communicator& comm, const std::string& path, RatingsData& data) {
  const std::array sides{data.rows.ids.own_names(comm), data.columns.ids.own_names(comm)};
  const auto remark = [&](std::int64_t count, const char* text) {
    if (count > 0)
      data.notes.push_back(fmt::format("{}: {} {}", path, count, text));
  };
  const auto count_ids = [&](int side, auto test) {
    return comm.sum(std::ranges::count_if(sides.at(side), test));
  };
  const auto count_all = [&](auto test) {
    const std::int64_t rows = count_ids(0, test);
    return rows + count_ids(1, test);
  };
  const auto is_wide = [](const std::string& id) { return !std::ranges::all_of(id, isascii); };
  remark(count_ids(0, starts_with_comment_sign),
         "row ids start with # or %; a comment needs a space after its sign");
  remark(count_all([&](const std::string& id) {
           return is_wide(id) && json_text(id).find("\ufffd") != std::string::npos;
         }),
         "ids are not UTF-8; give the encoding, as in `.encoding = CP1252`");
  // Where all ids of a side are written so, no two can be the same.
  for (const int side : {0, 1}) {
    const std::int64_t decimals =
        count_ids(side, [](const std::string& id) { return !without_zero_fraction(id).empty(); });
    remark(decimals < comm.sum(std::ssize(sides.at(side))) ? decimals : 0,
           "ids are whole numbers with a decimal point; a model that lacks an id such as 51.0 "
           "matches it to 51, but in training they are two ids");
    const std::int64_t apart =
        count_ids(side, [&](const std::string& id) { return is_wide(id) && composed(id) != id; });
    const std::int64_t joined =
        count_ids(side, [&](const std::string& id) { return is_wide(id) && decomposed(id) != id; });
    remark(std::min(apart, joined), "ids have their accents in another Unicode form than the rest; "
                                    "in training, two forms are two ids");
  }
}

/// Numbers the ids of all threads and ranks. Collective.
RatingsData join_parts(const Communicator& comm, const std::string& path,
                       std::vector<ThreadEntries> parts) {
  RatingsData data;
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  for (ThreadEntries& part : parts) {
    data.unrated += part.unrated;
    std::ranges::transform(data.missing_ids, part.missing_ids, data.missing_ids.begin(),
                           std::plus());
    const Index first_row = append_names(part.rows, row_names);
    const Index first_column = append_names(part.columns, column_names);
    data.entries.splice(std::move(part.entries), first_row, first_column);
  }
  data.rows = named_axis(comm, row_names);
  data.columns = named_axis(comm, column_names);
  data.unrated = comm.sum(data.unrated);
  comm.sum_each(data.missing_ids);
  if (const std::int64_t count = data.missing_ids[0] + data.missing_ids[1]; count > 0)
    data.notes.push_back(fmt::format("{}: rows with a missing id are skipped: {}", path, count));
  remark_on_ids(comm, path, data);
  return data;
}

RatingsData read_item_lists(const Table& table, const ReadOptions& options) {
  std::set<std::string> users;
  for (const Fields& row : table.first_rows)
    if (!users.insert(row[0]).second ||
        std::ranges::any_of(row, [](const auto& id) { return !!decimal_sign_of(id); }))
      table.fail("the lines differ in length, as baskets of items do, but they do not each start "
                 "with another user; start each list of items with an id of its own, or give each "
                 "entry a line");
  if (options.require_values && !options.allows_feedback)
    table.fail("each line seems to hold a user and a list of items, with no ratings; train on such "
               "pairs with `.method = als`");
  std::vector<ThreadEntries> parts(host_threads());
  table.read({}, [&](int thread, Rows& rows) {
    EntryBuilder builder;
    while (rows.next()) {
      if (rows.text(0).empty())
        throw LineError("the row id is missing");
      for (const std::string_view item : rows.texts().subspan(1))
        if (!item.empty())
          builder.add(rows.text(0), item, 0);
    }
    parts[thread] = std::move(builder).finish();
  });
  RatingsData data = join_parts(table.comm, table.source, std::move(parts));
  data.format = "item-lists";
  data.layout = "a user and then a list of items on each line";
  data.has_values = false;
  return data;
}

std::string describe(const Table& table, const RatingColumns& columns) {
  constexpr std::array roles{"rows", "columns", "values"};
  std::string text = table.description;
  for (std::size_t role = 0; const std::size_t column : columns.chosen) {
    text += fmt::format("{} {} in {}", role == 0 ? ";" : ",", roles.at(role),
                        table.has_header ? shown(table.columns[column].name)
                                         : fmt::format("field {}", column + 1));
    ++role;
  }
  return columns.time ? text + ", times in column " + table.name_of(*columns.time) : text;
}

/// Gives the pairs without a rating the highest, so that the others can still be told apart. False
/// if none has one. Collective.
bool rate_as_liked(const Communicator& comm, RatingsData& data) {
  double highest = -HUGE_VAL;
  // This passes over NaN as std::fmax does, on whose loop GCC 12 for Arm crashes.
  data.entries.for_each(
      [&](const Entry& entry) { highest = std::max<double>(highest, entry.value); });
  if (highest = comm.max(highest); std::isinf(highest))
    return false;
  data.entries.keep_if([&](Entry& entry) {
    entry.value = std::isnan(entry.value) ? highest : entry.value;
    return true;
  });
  data.has_values = true;
  data.notes.push_back(
      fmt::format("rows without a rating count as likes: {}", std::exchange(data.unrated, 0)));
  return true;
}

/// A format that knows its size lets this come before the reading. On this rank alone.
void require_room_for_entries(const Table& table) {
  const std::int64_t rows = table.own_rows.value_or(0);
  if (rows > no_index)
    throw Error(fmt::format("{}: a rank would read {} entries, and the limit is {}; use more ranks",
                            table.source, rows, no_index));
  machine::require_memory(static_cast<double>(rows) * sizeof(PackedEntry),
                          fmt::format("{}: a rank's {} entries", table.source, rows),
                          "use more nodes");
}

} // namespace

RatingsData read_table_ratings(const Table& table, const ReadOptions& options) {
  if (options.columns.empty() && holds_lists(table))
    return read_item_lists(table, options);
  RatingColumns columns;
  table.comm.agree([&] {
    require_room_for_entries(table);
    columns = choose_columns(table, options);
  });
  table.comm.require_same("the layout of " + table.source, describe(table, columns));

  std::vector<Use> uses(table.columns.size(), Use::none);
  for (std::size_t role = 0; role < columns.chosen.size(); ++role)
    uses[columns.chosen[role]] = role < 2 ? Use::name : Use::number;
  if (columns.time)
    uses[*columns.time] = Use::number;
  const ColumnType time_type = type_of_times(table, columns.time);
  const EntryReader reader(table, columns, options);
  std::vector<ThreadEntries> parts(host_threads());
  const Fields passed_over = table.read(
      uses, [&](int thread, Rows& rows) { parts[thread] = reader.read(rows, time_type); });
  std::vector<double> times;
  for (ThreadEntries& part : parts)
    std::ranges::copy(std::exchange(part.times, {}), std::back_inserter(times));

  RatingsData data = join_parts(table.comm, table.source, std::move(parts));
  if (columns.time)
    data.times = std::move(times);
  data.format = table.format;
  data.layout = describe(table, columns);
  data.has_values = columns.chosen.size() == 3 && (data.unrated == 0 || columns.skips_unrated);
  for (const Fields& notes : {passed_over, columns.notes, table.notes})
    data.notes.insert(data.notes.begin(), notes.begin(), notes.end());
  for (std::size_t role = 0; role < columns.chosen.size() && table.has_header; ++role)
    data.headings.push_back(table.columns[columns.chosen[role]].name);
  if (options.allows_feedback && !options.require_values && data.unrated > 0 && !data.has_values &&
      data.headings.size() > 2 && names_a_rating(data.headings[2]) &&
      rate_as_liked(table.comm, data))
    return data;
  if (data.unrated > 0)
    data.notes.push_back(fmt::format("{}: {}: {}", table.source,
                                     data.has_values ? "rows with a missing value are skipped"
                                                     : "no value is used, since some are missing",
                                     data.unrated));
  if (data.unrated > 0 && !data.has_values)
    data.entries.keep_if([](Entry& entry) {
      entry.value = 0;
      return true;
    });
  return data;
}

} // namespace talus::data
