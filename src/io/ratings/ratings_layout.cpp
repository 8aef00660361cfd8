#include "io/ratings/ratings_layout.hpp"

#include "io/columns/roles.hpp"
#include "io/ratings/ratings_columns.hpp"
#include "io/text/values.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace talus::io {
namespace {

using Words = std::vector<std::string>;

/// The field of `line` that has the `role`, if the options choose by number.
std::string field_for(const Words& line, std::size_t role, const ReadOptions& options) {
  const std::size_t at =
      role < options.columns.size() ? to_integer(options.columns[role]).value_or(0) - 1 : role;
  return at < line.size() ? line[at] : "";
}

/// Whether the first line has the usual names of both ids, or those that they had in training.
bool names_both_ids(const Words& line, const ReadOptions& options) {
  const auto has = [&](Role role, std::size_t place) {
    return std::ranges::any_of(line, [&](const std::string& name) {
      return role_of(name).role == role ||
             (place < options.trained_on.size() && is_name(name) &&
              lowercase(name) == lowercase(options.trained_on[place]));
    });
  };
  return has(Role::user, 0) && has(Role::item, 1) && std::ranges::none_of(line, is_numeric);
}

/// A header is never assumed where the line could be a faulty entry with numbers for ids.
bool detect_header(const TableHead& head, const ReadOptions& options) {
  const Words& line = head.fields();
  if (!std::ranges::all_of(options.columns, [](const auto& c) { return !!to_integer(c); }) ||
      names_both_ids(line, options) ||
      (line[0].empty() &&
       (head.counts_columns(1) || std::all_of(line.begin() + 1, line.end(), is_name))))
    return true;
  const std::string row = field_for(line, 0, options);
  if (is_quantity(row) || is_quantity(field_for(line, 1, options)))
    return false;
  if ((options.columns.empty() ? line.size() : options.columns.size()) >= 3) {
    const std::string value = field_for(line, 2, options);
    const bool ids_recur = options.columns.empty() && role_of(value).role == Role::none &&
                           (head.recurs(0) || head.recurs(1));
    return is_name(value) && !is_quantity(value) && !ids_recur;
  }
  const Words second = head.lines.size() > 1 ? head.lines[1] : Words{};
  return (to_number(field_for(second, 0, options)) && to_number(field_for(second, 1, options))) ||
         is_one_of(row, {"row", "user", "uid", "customer", "userid"}) ||
         (names_an_id(row) && lowercase(row) != "id");
}

/// Refuses, or remarks on, a first line that could be something else than it is taken for.
void doubt_first_line(const TableHead& head, const ReadOptions& options, TableLayout& layout) {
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
    head.fail(fmt::format(
        "{} stands above what looks like a header; if it is a title, give `.skip_lines = {}`",
        first, head.line_number()));
  if (head.has_header)
    return;
  if (layout.header.empty() && later.size() > 2 && std::ranges::all_of(later, has_numeric_ids) &&
      is_name(field_for(head.fields(), 0, options)) &&
      is_name(field_for(head.fields(), 1, options)))
    head.fail(fmt::format("{} has words where the next lines have numbers; if it is a title or a "
                          "header, give `.header = 1`, and if it is an entry, `.header = 0`",
                          first));
  const auto shares_an_id = [&](const Words& line) {
    return field_for(line, 0, options) == field_for(head.fields(), 0, options) ||
           field_for(line, 1, options) == field_for(head.fields(), 1, options);
  };
  const bool only_words = layout.header.empty() && std::ranges::all_of(head.fields(), is_name) &&
                          std::ranges::none_of(later, shares_an_id) && !head.recurs(0);
  if (only_words || (layout.delimiter != " " && head.fields() == Words{"0", "1", "2"}))
    layout.notes.push_back(fmt::format(
        "{}: the first line, {}, is read as an entry; if it is a header, give `.header = 1`",
        layout.path, first));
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

TableLayout locate_entries(const TableHead& head, const ReadOptions& options) {
  if (head.text == nullptr) {
    TableLayout layout = head.with_header();
    layout.dropped.clear(); // an index may hold the ids
    return layout;
  }
  const bool has_title = !head.layout.notes.empty();
  const bool has_header =
      has_title || (head.has_header ? *head.has_header : detect_header(head, options));
  const Preamble preamble = read_preamble(*head.text, head.layout);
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
        "{}: a comment at the top is built like an entry, and is left out", layout.path));
  return layout;
}

} // namespace

TableLayout ratings_layout(const TableHead& head, const ReadOptions& options) {
  TableLayout layout = locate_entries(head, options);
  choose_ratings_columns(head, options, layout);
  if (head.text != nullptr)
    doubt_first_line(head, options, layout);
  return layout;
}

ReadOptions excusing_feedback(const TableHead& head, const ReadOptions& options) {
  if (!options.require_values || !options.allows_feedback)
    return options;
  ReadOptions lenient = options;
  lenient.require_values = false;
  const TableLayout layout = ratings_layout(head, lenient);
  const bool names_pairs = !options.columns.empty() && layout.chosen.size() == 2;
  if (!names_pairs && !holds_feedback(head, layout))
    return options;
  try { // in "sensor,day,reading", the last is a value, though it could be an item
    const std::size_t value = ratings_layout(head, options).chosen.back();
    return std::ranges::count(std::span(layout.chosen).first(2), value) > 0 ? options : lenient;
  } catch (const Error&) {
    return lenient;
  }
}

bool suggests_ratings(const TableHead& head) {
  constexpr std::size_t widest_ratings = 4;
  const auto has = [&](Role role) {
    return std::ranges::any_of(head.fields(), [&](const std::string& name) {
      return role_of(name).role == role && role_of(name).certainty > doubtful_name;
    });
  };
  const bool narrow = head.layout.fields <= widest_ratings;
  if (has(Role::user) && has(Role::item))
    return narrow || !has(Role::label);
  const auto has_fractions_for_ids = [](const Words& line) {
    return std::ranges::any_of(std::span(line).first(std::min<std::size_t>(2, line.size())),
                               [](const std::string& field) {
                                 const double number = to_number(field).value_or(0);
                                 return number != std::floor(number);
                               });
  };
  // In the middle, a name such as target is the other end of an edge.
  const bool has_label = role_of(head.fields().front()).role == Role::label ||
                         role_of(head.fields().back()).role == Role::label;
  return narrow && head.layout.fields > 1 && !has_label &&
         std::ranges::none_of(head.lines, has_fractions_for_ids);
}

std::string describe_ratings(const TableLayout& layout) {
  constexpr std::array roles{"rows", "columns", "values"};
  std::string text = layout.describe();
  for (std::size_t role = 0; role < layout.chosen.size(); ++role)
    text += fmt::format("{} {} in {}", role == 0 ? ";" : ",", roles.at(role),
                        layout.header.empty() ? fmt::format("field {}", layout.chosen[role] + 1)
                                              : shown(layout.header[layout.chosen[role]]));
  return layout.time ? text + ", times in column " + layout.name_of(*layout.time) : text;
}

} // namespace talus::io
