#include "io/ratings/ratings_layout.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace talus::io {
namespace {

using Words = std::vector<std::string>;

/// The field of `line` that has the `role`, if the options choose by number.
std::string field_for(const Words& line, std::size_t role, const ReadOptions& options) {
  const std::size_t at =
      role < options.columns.size() ? to_integer(options.columns[role]).value_or(0) - 1 : role;
  return at < line.size() ? line[at] : "";
}

/// As in memberId, memberID or member_id, but not DAVID.
bool names_an_id(const std::string& word) {
  return word.ends_with("Id") || word.ends_with("_id") ||
         (word.size() > 2 && word.ends_with("ID") &&
          std::isupper(static_cast<unsigned char>(word[word.size() - 3])) == 0);
}

bool names_no_value(const std::string& name) {
  return is_one_of(name, {"time", "timestamp", "ts", "date", "datetime", "when", "createdat",
                          "item", "itemid", "movie", "movieid", "product", "productid"});
}

/// A header is never assumed where the line could be a faulty entry with numbers for ids.
bool detect_header(const TableHead& head, const ReadOptions& options) {
  if (!std::ranges::all_of(options.columns, [](const auto& c) { return !!to_integer(c); }))
    return true;
  const std::string row = field_for(head.fields(), 0, options);
  if (to_number(row) || to_number(field_for(head.fields(), 1, options)))
    return false;
  if ((options.columns.empty() ? head.fields().size() : options.columns.size()) >= 3)
    return is_name(field_for(head.fields(), 2, options));
  const Words second = head.lines.size() > 1 ? head.lines[1] : Words{};
  return (to_number(field_for(second, 0, options)) && to_number(field_for(second, 1, options))) ||
         is_one_of(row, {"row", "user", "uid", "customer", "userid"}) || names_an_id(row);
}

/// Refuses, or remarks on, a first line that could be something else than it is taken for.
void doubt_first_line(const TextFile& file, const TableHead& head, const ReadOptions& options,
                      TableLayout& layout) {
  const auto has_numeric_ids = [&](const Words& line) {
    return to_number(field_for(line, 0, options)) && to_number(field_for(line, 1, options));
  };
  const auto later = std::span(head.lines).subspan(1);
  const std::string first = shown(fmt::to_string(fmt::join(head.fields(), layout.delimiter)));
  const auto is_header = [](const Words& line) {
    return line.size() > 2 && std::ranges::all_of(line, is_name);
  };
  if (!later.empty() && is_header(later[0]) && !is_header(later.back()) &&
      later[0] != layout.header && layout.chosen.size() == 3)
    file.fail(
        head.line_number(),
        fmt::format(
            "{} stands above what looks like a header; if it is a title, give `.skip_lines = {}`",
            first, head.line_number()));
  if (options.text.header)
    return;
  if (layout.header.empty() && later.size() > 2 && std::ranges::all_of(later, has_numeric_ids) &&
      is_name(field_for(head.fields(), 0, options)) &&
      is_name(field_for(head.fields(), 1, options)))
    file.fail(head.line_number(),
              fmt::format("{} has words where the next lines have numbers; if it is a title or a "
                          "header, give `.header = 1`, and if it is an entry, `.header = 0`",
                          first));
  const auto shares_an_id = [&](const Words& line) {
    return field_for(line, 0, options) == field_for(head.fields(), 0, options) ||
           field_for(line, 1, options) == field_for(head.fields(), 1, options);
  };
  const bool only_words = layout.header.empty() && std::ranges::all_of(head.fields(), is_name) &&
                          std::ranges::none_of(later, shares_an_id);
  if (only_words || (layout.delimiter != " " && head.fields() == Words{"0", "1", "2"}))
    layout.notes.push_back(fmt::format(
        "{}: the first line, {}, is read as an entry; if it is a header, give `.header = 1`",
        file.path(), first));
}

/// Throws if the header suggests that the first three columns are not the right ones.
void require_plain_order(const TextFile& file, const TableHead& head, const Words& header,
                         bool needs_values) {
  if (header.empty())
    return;
  const bool users_second =
      is_one_of(header[1], {"user", "userid", "uid", "customer", "customerid"});
  if (is_one_of(header[0], {"", "unnamed:0"}))
    file.fail(head.line_number(), "the first column has no name, so it may be a line counter; "
                                  "choose the columns, as in `.columns = 2,3,4`");
  const auto names_value = [](const std::string& name) {
    return is_one_of(name, {"rating", "ratings", "score", "stars", "value", "overall"});
  };
  const auto value = std::ranges::find_if(header, names_value);
  if (value != header.end() && header.size() > 2 && !names_value(header[2]))
    file.fail(head.line_number(),
              fmt::format("the values seem to be in {}, which is not the third column; choose the "
                          "columns, as in `.columns = user,item,{}`",
                          shown(*value), *value));
  if (users_second && header.size() > 3 && is_one_of(header[0], {"id", "index", "row"}))
    file.fail(
        head.line_number(),
        "the first column may be a line counter; choose the columns, as in `.columns = 2,3,4`");
  if (needs_values && names_no_value(header[2]))
    file.fail(head.line_number(),
              fmt::format("the third column, {}, seems to hold no ratings; choose the columns, as "
                          "in `.columns = 1,2,3`, or train on pairs with `.method = bpr`",
                          shown(header[2])));
  if (users_second && is_one_of(header[0], {"item", "itemid", "movie", "movieid", "product",
                                            "productid", "id", "index"}))
    file.fail(head.line_number(),
              fmt::format("the users are in the second column, but rows come first; choose the "
                          "columns, as in `.columns = {},{}{}`",
                          header[1], header[0], header.size() > 2 ? "," + header[2] : ""));
}

/// What stands above the first entry of a file that has no plain header.
struct Preamble {
  TextPosition end;
  Words header;           ///< from its last comment, if that has the right number of fields
  bool has_entry = false; ///< whether a comment resembles one
};

/// Up here, any line that starts with a comment sign and is not built like an entry is skipped.
Preamble read_preamble(const TextFile& file, const TableLayout& layout) {
  Preamble preamble;
  const auto visit = [&](std::string_view text, TextPosition position) {
    preamble.end = position;
    if (!starts_with_comment_sign(text))
      return position.offset < layout.body.offset;
    const Words fields = split_comment(text, layout.delimiter);
    const bool fits = fields.size() == layout.fields;
    if (fits && !is_comment(text) &&
        (fields.size() < 3 || !std::all_of(fields.begin() + 2, fields.end(), is_name)))
      return false;
    preamble.header = fits ? fields : Words{};
    preamble.has_entry = preamble.has_entry || resembles_record(text, layout);
    return true;
  };
  scan_head(file, visit, layout.delimiter);
  return preamble;
}

void choose_columns(const TextFile& file, const TableHead& head, const ReadOptions& options,
                    TableLayout& layout) {
  const std::size_t needed = options.require_values ? 3 : 2;
  if (layout.fields < needed)
    file.fail(head.line_number(),
              fmt::format("expected a row id, a column id{}, but found {} field{} in {}; see "
                          "`.delimiter` and `.skip_lines`{}",
                          needed == 3 ? " and a value" : "", layout.fields,
                          layout.fields == 1 ? "" : "s",
                          shown(fmt::to_string(fmt::join(head.fields(), layout.delimiter))),
                          layout.fields == 2 ? ", or train on pairs with `.method = bpr`" : ""));
  if (options.columns.empty()) {
    require_plain_order(file, head, layout.header, options.require_values);
    const auto has_value = [](const Words& line) { return line.size() > 2 && is_numeric(line[2]); };
    layout.chosen = {0, 1};
    if (options.require_values ||
        (layout.fields > 2 && (layout.header.empty() || !names_no_value(layout.header[2])) &&
         std::ranges::any_of(head.lines, has_value)))
      layout.chosen.push_back(2);
    return;
  }
  if (options.columns.size() < needed || options.columns.size() > 3)
    throw OptionError("`.columns` takes the row id, the column id and the value, as in 1,2,3");
  for (const std::string& column : options.columns) {
    const std::size_t at = locate_column(file, layout, column);
    if (std::ranges::count(layout.chosen, at) > 0)
      throw OptionError(fmt::format("`.columns` names column {} twice", shown(column)));
    layout.chosen.push_back(at);
  }
}

} // namespace

TableLayout ratings_layout(const TextFile& file, const ReadOptions& options) {
  const TableHead head = read_table_head(file);
  const bool has_title = !head.layout.notes.empty();
  const bool has_header = has_title || options.text.header.value_or(detect_header(head, options));
  const Preamble preamble = read_preamble(file, head.layout);
  // NumPy writes its header as a comment. The first plain line is then an entry.
  const bool in_comment = has_header && !has_title && !preamble.header.empty() &&
                          !std::ranges::all_of(head.fields(), is_name);
  TableLayout layout = has_header ? head.with_header() : head.layout;
  if (in_comment)
    layout.header = preamble.header;
  if (!has_header || in_comment)
    layout.body = preamble.end;
  if (preamble.has_entry)
    layout.notes.push_back(fmt::format(
        "{}: a comment at the top is built like an entry, and is left out", file.path()));
  choose_columns(file, head, options, layout);
  doubt_first_line(file, head, options, layout);
  return layout;
}

std::string describe_ratings(const TableLayout& layout) {
  constexpr std::array roles{"rows", "columns", "values"};
  std::string text = layout.describe();
  for (std::size_t role = 0; role < layout.chosen.size(); ++role)
    text += fmt::format("{} {} in {}", role == 0 ? ";" : ",", roles.at(role),
                        layout.header.empty() ? fmt::format("field {}", layout.chosen[role] + 1)
                                              : shown(layout.header[layout.chosen[role]]));
  return text;
}

} // namespace talus::io
