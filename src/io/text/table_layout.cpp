#include "io/text/table_layout.hpp"
#include "io/text/foreign_files.hpp"
#include "io/text/values.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace talus::io {
namespace {

using Fields = std::vector<std::string>;

struct Line {
  Fields fields; ///< none if it cannot be split
  TextPosition position;
  TextPosition next;
  bool starts_quoted = false;
};

Fields split_leniently(std::string_view line, const std::string& delimiter) {
  try {
    FieldSplitter splitter(delimiter);
    const auto fields = splitter.split(line);
    return {fields.begin(), fields.end()};
  } catch (const LineError&) {
    return {};
  }
}

bool starts_like_number(std::string_view field) {
  return field.find_first_of("0123456789+-.") == 0;
}

/// What a database prints around the result of a query: a rule, or "(12 rows)".
bool is_decoration(std::string_view line) {
  const std::string_view rest =
      line.substr(std::min(line.find_first_not_of("(0123456789"), line.size()));
  return (line.starts_with("---") && line.find_first_not_of("-+ ") == std::string_view::npos) ||
         (line.starts_with('(') && rest.starts_with(" row") && rest.ends_with(')'));
}

/// Without the empty fields at the end.
std::size_t used_width(const Fields& fields) {
  return std::find_if(fields.rbegin(), fields.rend(), [](const auto& f) { return !f.empty(); })
             .base() -
         fields.begin();
}

/// The first lines that say something, up to any fault. Comments serve only if there is nothing
/// else.
std::vector<Line> sample_lines(const TextFile& file, const std::string& delimiter) {
  constexpr std::size_t enough = 20;
  std::vector<Line> plain;
  std::vector<Line> commented;
  const TextPosition start = file.start();
  LineReader reader(file, {start.offset, std::min(file.size(), TextFile::head_bytes)}, delimiter);
  TextPosition position = start;
  try {
    for (std::string_view text; plain.size() < enough && reader.next(text);) {
      const TextPosition next{reader.offset(), start.lines_before + reader.lines()};
      auto& lines = starts_with_comment_sign(text) ? commented : plain;
      if (lines.size() < enough && text.find_first_not_of(" \t,;|:\"") != std::string_view::npos &&
          !is_decoration(text))
        lines.push_back({split_leniently(text, delimiter), position, next, text.starts_with('"')});
      position = next;
    }
  } catch (const LineError&) {
    plain.push_back({{}, position, position});
  }
  return plain.empty() ? commented : plain;
}

/// The first candidate that gives most lines three fields, or else two. Blanks come last and need
/// a value to show, since they are the likeliest to stand inside an id.
std::string detect_delimiter(const TextFile& file) {
  std::vector<std::pair<std::string, std::vector<Line>>> samples;
  for (const std::size_t needed : {3, 2})
    for (std::size_t tried = 0; const std::string candidate : {"\t", "::", ";", ",", "|", " "}) {
      if (needed == 3)
        samples.emplace_back(candidate, sample_lines(file, candidate));
      const std::vector<Line>& sample = samples[tried++].second;
      const auto fitting = std::ranges::count_if(sample, [&](const Line& line) {
        const Fields& fields = line.fields;
        const bool numbers = std::ranges::all_of(fields, is_numeric); // whose commas are decimal
        if (candidate == " " && needed == 3)
          return fields.size() >= 3 && starts_like_number(fields[2]);
        return fields.size() >=
               (numbers && fields.size() == 2 && (candidate == ";" || candidate == "\t") ? 2
                                                                                         : needed);
      });
      if (2 * fitting > std::ssize(sample))
        return candidate;
    }
  for (const auto& [candidate, sample] : samples)
    if (std::ranges::any_of(sample, [](const Line& line) { return line.fields.size() > 1; }))
      return candidate;
  return " ";
}

/// How many lines stand above a header, and are not built like it and the lines below it.
std::size_t title_lines(const std::vector<Line>& sample) {
  constexpr std::size_t longest_title = 10;
  const auto filled = [](const Fields& fields) {
    return fields.size() - std::ranges::count(fields, "");
  };
  const auto is_header = [&](const Fields& fields) {
    return filled(fields) > 1 && std::ranges::none_of(fields, is_numeric);
  };
  for (std::size_t at = 1; at <= longest_title && at + 1 < sample.size(); ++at) {
    const Fields& header = sample[at].fields;
    const auto is_title = [&](const Line& line) {
      return (filled(line.fields) < filled(header) || used_width(line.fields) > header.size()) &&
             !std::ranges::all_of(line.fields, is_numeric);
    };
    const auto is_unreadable = [](const Line& line) { return line.fields.empty(); };
    if (is_header(header) && sample[at + 1].fields.size() >= used_width(header) &&
        !is_header(sample[at + 1].fields) &&
        std::all_of(sample.begin(), sample.begin() + at,
                    [&](const Line& line) { return is_unreadable(line) || is_title(line); }))
      return at;
  }
  return 0;
}

/// R's write.table gives the names of the rows no field in the header.
bool lacks_heading_of_row_names(std::span<const Line> table, const std::string& delimiter) {
  const Fields& header = table[0].fields;
  std::set<std::string> names;
  bool fills_last = false;
  for (const Line& line : table.subspan(1)) {
    if (line.fields.size() != header.size() + 1 || !names.insert(line.fields[0]).second)
      return false;
    // Any title is words with blanks between.
    if (delimiter == " " && !line.starts_quoted && line.fields[0] != std::to_string(names.size()))
      return false;
    fills_last = fills_last || !line.fields.back().empty();
  }
  return fills_last && header.size() > 1 && std::ranges::all_of(header, is_name);
}

/// Nothing unless the numbers of the first lines prove one sign, and only that.
std::optional<Decimal> detect_decimal(const TextFile& file, const TableLayout& layout) {
  constexpr std::int64_t most_fields = 20'000;
  std::map<std::optional<Decimal>, std::int64_t> proofs;
  std::int64_t seen = 0;
  std::optional<std::pair<std::int64_t, std::string>> grouped; // a line, and a number like 1.500
  try {
    LineReader reader(file, {layout.body.offset, std::min(file.size(), TextFile::head_bytes)},
                      layout.delimiter);
    FieldSplitter splitter(layout.delimiter);
    for (std::string_view line; ++seen < most_fields && reader.next(line);)
      for (const std::string_view field : splitter.split(is_comment(line) ? "" : line)) {
        const auto sign = decimal_sign_of(field);
        if (!sign && !grouped && field.find('.') != std::string_view::npos && to_number(field))
          grouped = {layout.body.lines_before + reader.latest_line(), shown(field)};
        ++proofs[sign];
        ++seen;
      }
  } catch (const LineError&) { // NOLINT(bugprone-empty-catch): parsing will report it
  }
  // Semicolons come from the countries where points group thousands.
  if (layout.delimiter == ";" && grouped && proofs.size() == 1)
    file.fail(grouped->first,
              fmt::format("the point in {} could group thousands; if it is the decimal sign, give "
                          "`.decimal = point`, and otherwise `.decimal = comma`",
                          grouped->second));
  if (proofs.contains(Decimal::comma) == proofs.contains(Decimal::point))
    return std::nullopt;
  return proofs.contains(Decimal::comma) ? Decimal::comma : Decimal::point;
}

/// Throws the fault of the line at `position`.
[[noreturn]] void fail_at(const TextFile& file, TextPosition position,
                          const std::string& delimiter) {
  scan_head(
      file,
      [&](std::string_view text, TextPosition at) {
        if (at.offset == position.offset)
          FieldSplitter(delimiter).split(text);
        return at.offset < position.offset;
      },
      delimiter);
  file.fail(position.lines_before + 1, "the line has no fields");
}

void find_commented_header(const TextFile& file, TableHead& head) {
  const TableLayout& layout = head.layout;
  head.first_fitting_line = layout.body;
  scan_head(file, [&](std::string_view text, TextPosition position) {
    if (position.offset < layout.body.offset && starts_with_comment_sign(text))
      if (Fields fields = split_comment(text, layout.delimiter); fields.size() == layout.fields)
        if (std::exchange(head.commented_fields, std::move(fields)).empty())
          head.first_fitting_line = position;
    return position.offset < layout.body.offset;
  });
}

} // namespace

bool is_name(std::string_view field) {
  return !field.empty() && !to_number(field) && !starts_like_number(field) &&
         !is_one_of(field, {"na", "n/a", "#n/a", "null", "none", "?"});
}

std::vector<std::string> split_comment(std::string_view line, const std::string& delimiter) {
  return split_leniently(line.substr(std::min(line.find_first_not_of("#% \t"), line.size())),
                         delimiter);
}

bool resembles_record(std::string_view comment, const TableLayout& layout) {
  const Fields fields =
      layout.delimiter == " " ? Fields() : split_comment(comment, layout.delimiter);
  return fields.size() == layout.fields && std::ranges::any_of(fields, is_numeric);
}

std::string delimiter_of(const TextFile& file) {
  if (!file.options().delimiter.empty()) // which is the user's word that this is a table
    return file.options().delimiter;
  require_table(file);
  return detect_delimiter(file);
}

TableHead read_table_head(const TextFile& file) {
  const TextOptions& options = file.options();
  TableHead head{{file.path(), delimiter_of(file)}, {}, options.header, &file};
  TableLayout& layout = head.layout;
  std::vector<Line> sample = sample_lines(file, layout.delimiter);
  if (sample.empty())
    throw Error(fmt::format("{}: the file has no entries{}", file.path(),
                            file.size() > TextFile::head_bytes ? " in its first 4 MiB" : ""));
  const bool may_have_title = !options.skip_lines && options.header.value_or(true);
  const auto table = std::span(sample).subspan(may_have_title ? title_lines(sample) : 0);
  layout.body = table[0].position;
  head.after_first_line = table[0].next;
  if (table[0].fields.empty())
    fail_at(file, layout.body, layout.delimiter);
  if (table.size() < sample.size())
    layout.notes.push_back(fmt::format("{}: what stands above the header in line {} is taken for a "
                                       "title; if it is not, give `.skip_lines = 0`",
                                       file.path(), head.line_number()));

  if (options.header.value_or(true) && lacks_heading_of_row_names(table, layout.delimiter)) {
    table[0].fields.emplace(table[0].fields.begin());
    head.has_header = true;
  }
  for (const Line& line : table) // a separator at the end of every line makes no column
    layout.fields = std::max(layout.fields, used_width(line.fields));
  layout.fields = std::clamp<std::size_t>(layout.fields, 1, table[0].fields.size());
  for (const Line& line : table)
    head.lines.push_back(line.fields);
  head.lines[0].resize(layout.fields);
  if (table.size() > 1 && used_width(table[0].fields) == 1 && used_width(table[1].fields) > 1 &&
      table[0].fields.size() == 1)
    file.fail(head.line_number(),
              fmt::format("this line has one field, and the next has {}; if it is a title, give "
                          "`.skip_lines = {}`",
                          table[1].fields.size(), table[1].position.lines_before));
  layout.decimal = options.decimal ? options.decimal : detect_decimal(file, layout);
  find_commented_header(file, head);
  return head;
}

TableLayout TableHead::with_header() const {
  TableLayout result = layout;
  result.header = fields();
  result.body = after_first_line;
  return result;
}

bool TableHead::recurs(std::size_t field) const {
  constexpr std::int64_t most_lines = 1000;
  FieldSplitter splitter(layout.delimiter);
  bool found = false;
  const auto visit = [&](std::string_view line, TextPosition position) {
    if (position.offset < after_first_line.offset || is_comment(line))
      return true;
    const auto later = splitter.split(line);
    found = field < later.size() && later[field] == fields()[field] &&
            !std::ranges::equal(later, fields());
    return !found && position.lines_before < after_first_line.lines_before + most_lines;
  };
  if (text != nullptr)
    scan_head(*text, visit, layout.delimiter);
  return found;
}

bool TableHead::counts_columns(std::size_t first) const {
  for (std::size_t field = first; field < layout.fields; ++field)
    if (fields()[field] != std::to_string(field - first))
      return false;
  return layout.fields > 2;
}

void TableHead::fail(std::string_view cause) const {
  throw Error(
      fmt::format("{}: {}", text != nullptr ? text->where(line_number()) : layout.path, cause));
}

std::string TableLayout::name_of(std::size_t field) const {
  // Options take a number for a place.
  return header.empty() || header[field].empty() || to_integer(header[field])
             ? std::to_string(field + 1)
             : header[field];
}

std::size_t TableLayout::locate(const std::string& column) const {
  const auto number = to_integer(column);
  if (number && *number >= 1 && std::cmp_less_equal(*number, fields))
    return *number - 1;
  const bool exact = std::ranges::count(header, column) > 0;
  const auto matches = [&](const std::string& name) {
    return exact ? name == column : lowercase(name) == lowercase(column);
  };
  if (std::ranges::count_if(header, matches) > 1)
    throw Error(
        fmt::format("{}: several columns are called {}; give its number", path, shown(column)));
  if (const auto named = std::ranges::find_if(header, matches); named != header.end())
    return named - header.begin();
  throw Error(fmt::format("{}: there is no column {}; the file has {} columns{}{}", path,
                          shown(column), fields,
                          header.empty() ? ", and no header unless `.header = 1` says so" : ": ",
                          fmt::join(header, ", ")));
}

bool TableLayout::admits_odd(std::span<const std::string_view> line) const {
  const auto are_empty = [](auto part) {
    return std::ranges::all_of(part, &std::string_view::empty);
  };
  if (are_empty(line) ||
      (line.size() != fields && is_decoration(fmt::to_string(fmt::join(line, " ")))))
    return false;
  const auto is_heading = [&](std::string_view field) {
    return is_name(field) && std::ranges::count(header, field) > 0;
  };
  const bool fits = line.size() >= fields && are_empty(line.subspan(fields));
  if (!fits && std::ranges::count_if(line, is_heading) > 1)
    throw LineError("this header has other columns than the first; all files must have the same");
  if (!fits)
    throw LineError(fmt::format(
        "expected {} fields, as on the first line, but found {}; if the first is a title, give "
        "`.skip_lines`; if this is a footer, remove it; and otherwise check the quotes and "
        "`.delimiter`",
        fields, line.size()));
  if (std::ranges::equal(line.first(fields), header))
    return false;
  if (std::ranges::is_permutation(line.first(fields), header))
    throw LineError("this header has the columns in another order than the first");
  return true;
}

std::vector<std::size_t> TableLayout::other_fields() const {
  std::vector<bool> taken(fields);
  for (const auto* list : {&chosen, &dropped})
    for (const std::size_t field : *list)
      taken[field] = true;
  std::vector<std::size_t> others;
  for (std::size_t field = 0; field < fields; ++field)
    if (!taken[field])
      others.push_back(field);
  return others;
}

std::string TableLayout::describe() const {
  if (delimiter.empty())
    return fmt::format("Parquet with {} columns", fields);
  std::string separator = delimiter == " " ? "blanks" : shown(delimiter);
  if (delimiter == "\t")
    separator = "tabs";
  return fmt::format("{} fields separated by {}, {}{} header", fields, separator,
                     decimal == Decimal::comma ? "decimal commas, " : "",
                     header.empty() ? "no" : "with a");
}

} // namespace talus::io
