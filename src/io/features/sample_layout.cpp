#include "io/features/sample_layout.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace talus::io {
namespace {

bool names_label(const std::string& name) {
  const std::string word = lowercase(name);
  return word == "label" || word == "target" || word == "class" || word == "y";
}

/// Whether the first line's field `label` comes again there in another line.
bool label_recurs(const TextFile& file, const TableHead& head, std::size_t label) {
  constexpr std::int64_t most_lines = 1000;
  const TextPosition start = head.after_first_line;
  FieldSplitter splitter(head.layout.delimiter);
  bool recurs = false;
  const auto visit = [&](std::string_view line, TextPosition position) {
    if (position.offset < start.offset || is_comment(line))
      return true;
    const auto fields = splitter.split(line);
    recurs = label < fields.size() && fields[label] == head.fields()[label] &&
             !std::ranges::equal(fields, head.fields());
    return !recurs && position.lines_before < start.lines_before + most_lines;
  };
  scan_head(file, visit, head.layout.delimiter);
  return recurs;
}

/// The field of the label, unless the options name one.
std::size_t usual_label(const TableLayout& layout) {
  const std::vector<std::size_t> fields = layout.other_fields();
  // A y after the first column may be a coordinate.
  const auto named = std::find_if(fields.rbegin(), fields.rend(), [&](std::size_t field) {
    return !layout.header.empty() && names_label(layout.header[field]) &&
           (field == 0 || lowercase(layout.header[field]) != "y");
  });
  return named != fields.rend() ? *named : fields.back();
}

/// Refuses, or remarks on, columns whose names do not fit their use.
void doubt_names(const TextFile& file, Contents contents, TableLayout& layout) {
  for (std::size_t field = 0; field < layout.header.size(); ++field) {
    if (std::ranges::count(layout.dropped, field) > 0)
      continue;
    const std::string& name = layout.header[field];
    const auto fail = [&](const std::string& cause) { file.fail(layout.body.lines_before, cause); };
    if (field == 0 && is_one_of(name, {"", "unnamed:0"}))
      fail(fmt::format("the first column has no name, so it may be a line counter; {}",
                       contents == Contents::labels ? "remove it" : "give `.dropped_columns = 1`"));
    if (contents == Contents::labels && lowercase(name) == "id")
      fail("every column of a file of labels is a label, so remove 'id'");
    if (contents == Contents::features && name != "y" && names_label(name))
      fail(fmt::format("{} would be a feature, since the labels come from another file",
                       shown(name)));
    if (lowercase(name) == "id")
      layout.notes.push_back(
          fmt::format("{0}: the column {1} is used; to leave it out, give `.dropped_columns = {1}`",
                      file.path(), name));
  }
}

TableLayout assign_fields(const TextFile& file, const TableOptions& options, TableLayout layout) {
  const Contents contents = options.contents;
  if (contents == Contents::labels) {
    layout.chosen = layout.other_fields();
    return layout;
  }
  drop_columns(file, options.dropped_columns, layout);
  if (contents == Contents::features_and_label &&
      std::cmp_not_equal(layout.other_fields().size(), options.unlabelled_columns))
    layout.chosen = {options.label_column.empty()
                         ? usual_label(layout)
                         : locate_column(file, layout, options.label_column)};
  if (!layout.chosen.empty() && std::ranges::count(layout.dropped, layout.chosen[0]) > 0)
    throw OptionError("`.dropped_columns` names the column of the label");
  return layout;
}

} // namespace

bool looks_like_header(const TableHead& head) {
  const bool number_below =
      head.lines.size() > 1 && head.lines[1].size() == 1 && is_numeric(head.lines[1][0]);
  const bool lone_word = head.fields().size() == 1 && !number_below;
  const bool named_label =
      std::ranges::any_of(head.fields(), [](const auto& f) { return f != "y" && names_label(f); });
  return named_label || (!lone_word && std::ranges::none_of(head.fields(), is_numeric));
}

TableLayout locate_header(const TableHead& head, std::optional<bool> header, bool guess) {
  const auto& commented = head.commented_fields;
  const bool could_name =
      !guess && !commented.empty() && std::ranges::none_of(commented, is_numeric);
  // Any comment is words with blanks between.
  const bool likely = head.layout.delimiter != " " || std::ranges::any_of(commented, names_label);
  if (could_name && header.value_or(likely)) {
    TableLayout layout = head.layout;
    layout.header = commented;
    return layout;
  }
  return header.value_or(guess) ? head.with_header() : head.layout;
}

void drop_columns(const TextFile& file, const std::vector<std::string>& columns,
                  TableLayout& layout) {
  for (const std::string& column : columns)
    if (const std::size_t field = locate_column(file, layout, column);
        std::ranges::count(layout.dropped, field) == 0)
      layout.dropped.push_back(field);
  if (layout.dropped.size() == layout.fields)
    throw OptionError("`.dropped_columns` leaves no column");
}

TableLayout sample_layout(const TextFile& file, const TableOptions& options) {
  const Contents contents = options.contents;
  const TableHead head = read_table_head(file);
  const std::optional<bool> given = options.text.header;
  const auto counts_columns = [n = 0](const std::string& field) mutable {
    return field == std::to_string(n++);
  };
  if (!given && head.layout.fields > 2 && std::ranges::all_of(head.fields(), counts_columns))
    file.fail(head.line_number(), "the first line counts 0, 1, 2, ...; if it is a header, give "
                                  "`.header = 1`, and otherwise `.header = 0`");
  const auto is_in_first_line = [&](const std::string& column) {
    return is_name(column) && std::ranges::count(head.fields(), lowercase(column), lowercase) > 0;
  };
  const bool named = contents != Contents::labels &&
                     (is_in_first_line(options.label_column) ||
                      std::ranges::any_of(options.dropped_columns, is_in_first_line));
  TableLayout layout =
      assign_fields(file, options, locate_header(head, given, named || looks_like_header(head)));

  // Categories may all be words, like a header. But a sample has a label that comes again.
  if (!given && !named && contents == Contents::features_and_label && !layout.chosen.empty() &&
      is_name(head.fields()[layout.chosen[0]])) {
    const bool recurs = label_recurs(file, head, layout.chosen[0]);
    if (recurs && layout.header == head.fields())
      layout = assign_fields(file, options, head.layout);
    else if (!recurs && layout.header.empty())
      layout.notes.push_back(
          fmt::format("{}: the first line is read as a sample, though its label does not come "
                      "again soon; if it is a header, give `.header = 1`",
                      file.path()));
  }
  doubt_names(file, contents, layout);
  return layout;
}

} // namespace talus::io
