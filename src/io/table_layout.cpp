#include "io/table_layout.hpp"

#include "io/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

namespace talus::detail {
namespace {

struct Line {
  std::string text;
  TextPosition position;

  std::int64_t number() const { return position.lines_before + 1; }
};

using Fields = std::vector<std::string>;

/// No fields if the line cannot be split; the parser will say why.
Fields split(const Line& line, const std::string& delimiter) {
  try {
    FieldSplitter splitter(delimiter);
    const auto fields = splitter.split(line.text);
    return {fields.begin(), fields.end()};
  } catch (const LineError&) {
    return {};
  }
}

bool starts_with_comment_sign(std::string_view line) {
  line = skip_blanks(line);
  return line.starts_with('#') || line.starts_with('%');
}

Fields split_comment(std::string_view text, const std::string& delimiter) {
  const std::size_t start = std::min(text.find_first_not_of("#% \t"), text.size());
  return split({std::string(text.substr(start)), {}}, delimiter);
}

bool starts_like_number(std::string_view field) {
  return !field.empty() &&
         std::string_view("0123456789+-.").find(field[0]) != std::string_view::npos;
}

/// The first lines that say something. Comments serve only if there is nothing else.
std::vector<Line> sample_lines(const TextFile& file) {
  constexpr std::size_t enough = 20;
  constexpr std::int64_t most_lines = 100'000;
  std::vector<Line> plain;
  std::vector<Line> commented;
  scan_head(file, [&](std::string_view text, TextPosition position) {
    auto& lines = starts_with_comment_sign(text) ? commented : plain;
    if (lines.size() < enough && text.find_first_not_of(" \t,;|") != std::string_view::npos)
      lines.push_back({std::string(text), position});
    return plain.size() < enough && (position.lines_before < most_lines || commented.empty());
  });
  return plain.empty() ? commented : plain;
}

/// The first candidate that gives most lines three fields, or else two. Blanks come last and need
/// a value to show, since they are the likeliest to stand inside an id.
std::string detect_delimiter(const std::vector<Line>& sample) {
  for (const std::size_t needed : {3, 2})
    for (const std::string candidate : {"\t", "::", ";", ",", "|", " "}) {
      const auto fitting = std::ranges::count_if(sample, [&](const Line& line) {
        const Fields fields = split(line, candidate);
        return fields.size() >= needed &&
               (candidate != " " || needed == 2 || starts_like_number(fields[2]));
      });
      if (2 * fitting > std::ssize(sample))
        return candidate;
    }
  for (const char* candidate : {"\t", "::", ";", ",", "|"})
    if (split(sample.front(), candidate).size() > 1)
      return candidate;
  return " ";
}

bool is_one_of(std::string_view field, std::initializer_list<std::string_view> words) {
  std::string word = lowercase(field);
  std::erase_if(word, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  return std::ranges::find(words, word) != words.end();
}

/// Whether `field` could name a column, and is no mistyped or missing value.
bool is_name(std::string_view field) {
  return !field.empty() && !to_number(field) && !starts_like_number(field) &&
         !is_one_of(field, {"na", "n/a", "#n/a", "null", "none", "?"});
}

/// A header is never assumed where the line could be a faulty entry with numbers for ids.
bool detect_header(const Fields& first, const Fields& second, const ReadOptions& options) {
  if (!std::ranges::all_of(options.columns, [](const auto& c) { return !!to_integer(c); }))
    return true;
  const auto field = [&](const Fields& fields, std::size_t role) -> std::string {
    const std::size_t at =
        role < options.columns.size() ? to_integer(options.columns[role]).value_or(0) - 1 : role;
    return at < fields.size() ? fields[at] : "";
  };
  const std::string row = field(first, 0);
  const std::string column = field(first, 1);
  if (to_number(row) || to_number(column))
    return false;
  if ((options.columns.empty() ? first.size() : options.columns.size()) >= 3)
    return is_name(field(first, 2));
  return (to_number(field(second, 0)) && to_number(field(second, 1))) ||
         is_one_of(row, {"row", "user", "uid", "customer"}) || row.ends_with("ID") ||
         row.ends_with("Id") || row.ends_with("_id");
}

/// Throws if the header suggests that the first three columns are not the right ones.
void require_plain_order(const TextFile& file, const Line& first, const Fields& header) {
  if (header.empty())
    return;
  if (is_one_of(header[0], {"", "unnamed:0"}))
    file.fail(first.number(), "the first column has no name, so it may be a line counter; "
                              "choose the columns, as in --columns 2,3,4");
  const auto names_value = [](const std::string& name) {
    return is_one_of(name, {"rating", "ratings", "score", "stars", "value", "overall"});
  };
  const auto value = std::ranges::find_if(header, names_value);
  if (value != header.end() && header.size() > 2 && !names_value(header[2]))
    file.fail(first.number(),
              fmt::format("the values seem to be in {}, which is not the third column; choose the "
                          "columns, as in --columns user,item,{}",
                          shown(*value), *value));
}

/// What stands above the first entry of a file that has no plain header.
struct Preamble {
  TextPosition end;
  Fields header; ///< from its last comment, if that has the right number of fields
};

/// Up here, any line that starts with a comment sign and is not built like an entry is skipped.
Preamble read_preamble(const TextFile& file, const Line& first, const TableLayout& layout) {
  Preamble preamble;
  scan_head(file, [&](std::string_view text, TextPosition position) {
    preamble.end = position;
    if (!starts_with_comment_sign(text))
      return position.offset < first.position.offset;
    const Fields fields = split_comment(text, layout.delimiter);
    const bool fits = fields.size() == layout.fields;
    if (fits && !is_comment(text) &&
        (fields.size() < 3 || !std::all_of(fields.begin() + 2, fields.end(), is_name)))
      return false;
    preamble.header = fits ? fields : Fields{};
    return true;
  });
  return preamble;
}

void choose_columns(const TextFile& file, const Line& first, const ReadOptions& options,
                    TableLayout& layout) {
  const std::size_t needed = options.require_values ? 3 : 2;
  if (layout.fields < needed)
    file.fail(first.number(),
              fmt::format("expected a row id, a column id{}, but found {} field{} in {}",
                          needed == 3 ? " and a value" : "", layout.fields,
                          layout.fields == 1 ? "" : "s", shown(first.text)));
  if (options.columns.empty()) {
    require_plain_order(file, first, layout.header);
    layout.chosen = {0, 1, 2};
    layout.chosen.resize(std::min<std::size_t>(3, layout.fields));
    return;
  }
  if (options.columns.size() < needed || options.columns.size() > 3)
    throw OptionError("--columns takes the row id, the column id and the value, as in 1,2,3");
  for (const std::string& column : options.columns) {
    const std::size_t at = locate_column(file, layout, column);
    if (std::ranges::count(layout.chosen, at) > 0)
      throw OptionError(fmt::format("--columns names column {} twice", shown(column)));
    layout.chosen.push_back(at);
  }
}

} // namespace

bool is_comment(std::string_view line) {
  line = skip_blanks(line);
  return starts_with_comment_sign(line) &&
         (line.size() == 1 || line[1] == ' ' || line[1] == line[0]);
}

bool is_empty_row(std::span<const std::string_view> fields) {
  return std::ranges::all_of(fields, &std::string_view::empty);
}

std::size_t locate_column(const TextFile& file, const TableLayout& layout,
                          const std::string& column) {
  const auto number = to_integer(column);
  if (number && *number >= 1 && std::cmp_less_equal(*number, layout.fields))
    return *number - 1;
  const auto named = std::ranges::find(layout.header, lowercase(column), lowercase);
  if (named != layout.header.end())
    return named - layout.header.begin();
  throw Error(fmt::format("{}: there is no column {}; the file has {} columns{}{}", file.path(),
                          shown(column), layout.fields, layout.header.empty() ? "" : ": ",
                          fmt::join(layout.header, ", ")));
}

TableHead read_table_head(const TextFile& file, const std::string& delimiter) {
  const std::vector<Line> sample = sample_lines(file);
  if (sample.empty())
    throw Error(fmt::format("{}: the file has no entries", file.path()));
  TableHead head{delimiter.empty() ? detect_delimiter(sample) : delimiter,
                 {},
                 sample.size() > 1 ? sample[1].text : "",
                 sample[0].position,
                 {}};
  head.after_first_line = scan_head(file, [&](std::string_view text, TextPosition position) {
    if (position.offset != head.first_line.offset)
      return true;
    FieldSplitter splitter(head.delimiter);
    const auto fields = splitter.split(text);
    head.fields.assign(fields.begin(), fields.end());
    return false;
  });
  head.first_fitting_line = head.first_line;
  scan_head(file, [&](std::string_view text, TextPosition position) {
    if (position.offset < head.first_line.offset && starts_with_comment_sign(text))
      if (Fields fields = split_comment(text, head.delimiter); fields.size() == head.fields.size())
        if (std::exchange(head.commented_fields, std::move(fields)).empty())
          head.first_fitting_line = position;
    return position.offset < head.first_line.offset;
  });
  return head;
}

void TableLayout::require_fields(std::size_t count) const {
  if (count != fields)
    throw LineError(
        fmt::format("expected {} fields, as on the first line, but found {}", fields, count));
}

TableLayout detect_layout(const TextFile& file, const ReadOptions& options) {
  const TableHead head = read_table_head(file, options.delimiter);
  const Fields& fields = head.fields;
  const Line first{fmt::to_string(fmt::join(fields, head.delimiter)), head.first_line};
  const Fields second = split({head.second_line, {}}, head.delimiter);
  TableLayout layout{head.delimiter, {}, fields.size(), {}, head.after_first_line};
  const bool has_header = options.header.value_or(detect_header(fields, second, options));
  const Preamble preamble = read_preamble(file, first, layout);
  // NumPy writes its header as a comment. The first plain line is then an entry.
  const bool in_comment =
      has_header && !preamble.header.empty() && !std::ranges::all_of(fields, is_name);
  if (has_header)
    layout.header = in_comment ? preamble.header : fields;
  if (!has_header || in_comment)
    layout.body = preamble.end;
  choose_columns(file, first, options, layout);
  return layout;
}

std::string TableLayout::describe() const {
  constexpr std::array roles{"rows", "columns", "values"};
  std::string separator = delimiter == " " ? "blanks" : shown(delimiter);
  if (delimiter == "\t")
    separator = "tabs";
  std::string text = fmt::format("{} fields separated by {}, {} header", fields, separator,
                                 header.empty() ? "no" : "with a");
  for (std::size_t role = 0; role < chosen.size(); ++role)
    text += fmt::format("{} {} in {}", role == 0 ? ";" : ",", roles[role],
                        header.empty() ? fmt::format("field {}", chosen[role] + 1)
                                       : shown(header[chosen[role]]));
  return text;
}

} // namespace talus::detail
