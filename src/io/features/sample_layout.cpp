#include "io/features/sample_layout.hpp"

#include "io/columns/roles.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace talus::io {
namespace {

bool names_label(const std::string& name) {
  const NamedRole named = role_of(name);
  return named.role == Role::label && named.certainty > 2;
}

/// The field of the label, unless the options name one.
std::size_t usual_label(TableLayout& layout) {
  const std::vector<std::size_t> fields = layout.other_fields();
  std::vector<std::size_t> best{fields.back()};
  int highest = 0;
  for (const std::size_t field : layout.header.empty() ? std::vector<std::size_t>() : fields) {
    auto [role, certainty] = role_of(layout.header[field]);
    if (certainty == doubtful_name && field == index_fields(layout.header))
      certainty = 3;
    else if (certainty == doubtful_name) // a y in the middle may be a coordinate
      certainty = field == fields.back() ? 2 : 0;
    if (role != Role::label || certainty < std::max(1, highest))
      continue;
    if (certainty > std::exchange(highest, certainty))
      best.clear();
    best.push_back(field);
  }
  if (best.size() > 1 && lowercase(layout.header[best[0]]) != "y")
    layout.notes.push_back(fmt::format("{}: {} is taken for the label, and {} for a feature; see "
                                       "`.label_column` and `.dropped_columns`",
                                       layout.path, shown(layout.header[best.back()]),
                                       shown(layout.header[best[0]])));
  return best.back();
}

/// Whether the numbers in the `places` of a line rise or fall evenly, as years or wavelengths do.
bool is_series(const std::vector<std::string>& line, const std::vector<std::size_t>& places) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < places.size() && places.back() < line.size(); ++i)
    steps.push_back(to_number(line[places[i]]).value_or(NAN) -
                    to_number(line[places[i - 1]]).value_or(NAN));
  return !steps.empty() && steps[0] != 0 && (steps.size() > 1 || steps[0] == 1) &&
         std::ranges::all_of(steps,
                             [&](double step) { return std::fabs(step / steps[0] - 1) < 1e-6; });
}

/// Whether a first line with numbers in it is a header all the same.
bool names_columns_by_numbers(const TableHead& head) {
  const std::vector<std::string>& line = head.fields();
  const auto later = std::span(head.lines).subspan(1);
  std::vector<std::size_t> numbers;
  std::size_t names_above_numbers = 0;
  for (std::size_t field = 0; field < line.size(); ++field) {
    const auto has_number = [&](const auto& row) {
      return field < row.size() && is_numeric(row[field]);
    };
    if (std::isfinite(to_number(line[field]).value_or(NAN)))
      numbers.push_back(field);
    else if (is_name(line[field]) && !is_quantity(line[field]) &&
             std::ranges::all_of(later, has_number))
      ++names_above_numbers;
  }
  if (later.size() < 2)
    return false;
  // One word among numbers may be a slip, and two are not.
  if (names_above_numbers > 1 || (!line[0].empty() && role_of(line[0]).role == Role::index))
    return true;
  const bool has_name = names_above_numbers > 0 || (numbers.size() > 2 && numbers[0] > 0 &&
                                                    (line[0].empty() || !head.recurs(0)));
  return has_name && is_series(line, numbers) &&
         std::ranges::none_of(later, [&](const auto& row) { return is_series(row, numbers); });
}

/// Refuses columns whose names do not fit their use.
void doubt_names(const TableHead& head, Contents contents, const TableLayout& layout) {
  for (std::size_t field = 0; field < layout.header.size(); ++field) {
    if (std::ranges::count(layout.dropped, field) > 0)
      continue;
    const std::string& name = layout.header[field];
    if (contents == Contents::labels && lowercase(name) == "id")
      head.fail("every column of a file of labels is a label, so remove 'id'");
    if (contents == Contents::features && names_label(name))
      head.fail(fmt::format("{} would be a feature, since the labels come from another file",
                            shown(name)));
  }
}

TableLayout assign_fields(const TableHead& head, const TableOptions& options, bool has_header) {
  TableLayout layout = locate_header(head, has_header, options);
  if (options.contents == Contents::labels)
    layout.chosen = layout.other_fields();
  if (options.contents == Contents::features_and_label &&
      std::cmp_not_equal(layout.other_fields().size(), options.unlabelled_columns))
    layout.chosen = options.label_column.empty() ? std::vector{usual_label(layout)}
                                                 : locate_labels(layout, options.label_column);
  return layout;
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> items(1);
  for (const char c : text) {
    if (c == ',')
      items.emplace_back();
    else
      items.back() += c;
  }
  return items;
}

} // namespace

bool looks_like_header(const TableHead& head) {
  const std::vector<std::string>& line = head.fields();
  const bool number_below =
      head.lines.size() > 1 && head.lines[1].size() == 1 && is_quantity(head.lines[1][0]);
  const bool lone_word = line.size() == 1 && !number_below;
  return std::ranges::any_of(line, names_label) || names_columns_by_numbers(head) ||
         (line[0].empty() && head.counts_columns(1)) ||
         (!lone_word && std::ranges::none_of(line, is_numeric) &&
          std::ranges::none_of(line, is_quantity));
}

TableLayout locate_header(const TableHead& head, bool guess, const DatasetOptions& options) {
  const auto& commented = head.commented_fields;
  const bool could_name =
      !guess && !commented.empty() && std::ranges::none_of(commented, is_numeric);
  // Any comment is words with blanks between.
  const bool likely =
      head.layout.delimiter != " " ||
      std::ranges::any_of(commented, [](const auto& f) { return names_label(f) || f == "y"; });
  const bool in_comment = could_name && head.has_header.value_or(likely);
  TableLayout layout =
      !in_comment && head.has_header.value_or(guess) ? head.with_header() : head.layout;
  if (in_comment)
    layout.header = commented;

  const auto drop = [&](std::size_t field) {
    if (std::ranges::count(layout.dropped, field) == 0)
      layout.dropped.push_back(field);
  };
  const std::size_t index = index_fields(layout.header);
  for (std::size_t field = 0; field < layout.header.size(); ++field)
    if (field < index || layout.header[field].starts_with("__index_level_"))
      drop(field);
  for (const std::string& column : options.dropped_columns)
    drop(layout.locate(column));
  if (!options.weight_column.empty())
    drop(layout.weight.emplace(layout.locate(options.weight_column)));
  if (layout.other_fields().empty())
    throw OptionError("`.dropped_columns` leaves no column");
  return layout;
}

std::vector<std::size_t> locate_labels(const TableLayout& layout, const std::string& columns) {
  const bool is_one_name = std::ranges::count(layout.header, lowercase(columns), lowercase) > 0;
  std::vector<std::size_t> fields;
  for (const std::string& column : is_one_name ? std::vector{columns} : split_at_commas(columns)) {
    const std::size_t field = layout.locate(column);
    if (std::ranges::count(layout.dropped, field) > 0)
      throw OptionError(fmt::format("`.{}` names the column of the label",
                                    field == layout.weight ? "weight_column" : "dropped_columns"));
    if (std::ranges::count(fields, field) == 0)
      fields.push_back(field);
  }
  return fields;
}

TableLayout sample_layout(const TableHead& head, const TableOptions& options) {
  if (!head.has_header && head.counts_columns(0))
    head.fail("the first line counts 0, 1, 2, ...; if it is a header, give `.header = 1`, and "
              "otherwise `.header = 0`");
  const auto is_in_first_line = [&](const std::string& column) {
    return is_name(column) && std::ranges::count(head.fields(), lowercase(column), lowercase) > 0;
  };
  const bool named = is_in_first_line(options.label_column) ||
                     is_in_first_line(options.weight_column) ||
                     std::ranges::any_of(split_at_commas(options.label_column), is_in_first_line) ||
                     std::ranges::any_of(options.dropped_columns, is_in_first_line);
  TableLayout layout = assign_fields(head, options, named || looks_like_header(head));

  // Categories may all be words, like a header. But a sample has a label that comes again.
  if (!head.has_header && !named && options.contents == Contents::features_and_label &&
      !layout.chosen.empty() && is_name(head.fields()[layout.chosen[0]]) &&
      !is_quantity(head.fields()[layout.chosen[0]])) {
    const bool recurs = head.recurs(layout.chosen[0]);
    if (recurs && layout.header == head.fields())
      layout = assign_fields(head, options, false);
    else if (!recurs && layout.header.empty())
      layout.notes.push_back(
          fmt::format("{}: the first line is read as a sample, though its label does not come "
                      "again soon; if it is a header, give `.header = 1`",
                      layout.path));
  }
  doubt_names(head, options.contents, layout);
  if (options.contents == Contents::features_and_label && !options.may_lack_features &&
      layout.other_fields().empty())
    throw Error(fmt::format("{}: expected features and a label, but the first line has one column; "
                            "see `.skip_lines` and `.delimiter`",
                            layout.path));
  return layout;
}

void admit_comment_like_samples(const TableHead& head, TableLayout& layout) {
  layout.starts_with_text = true;
  if (layout.header.empty())
    layout.body = head.first_fitting_line;
}

EncodedLayout choose_encoding(TableLayout table, const std::string& kinds, Encoding& encoding) {
  encoding.line = kinds;
  for (const std::size_t field : table.dropped)
    encoding.line[field] = Encoding::unused;
  for (const std::size_t field : table.chosen)
    encoding.line[field] = kind_label;
  std::vector<std::size_t> sources;
  for (std::size_t field = 0; field < table.fields; ++field) {
    if (encoding.line[field] == Encoding::unused)
      continue;
    sources.push_back(field);
    encoding.roles += encoding.line[field];
    if (!table.header.empty())
      encoding.names.push_back(table.header[field]);
  }
  for (std::size_t label = 0; label < table.chosen.size() && table.chosen.size() > 1; ++label)
    encoding.label_order.push_back(std::ranges::lower_bound(sources, table.chosen[label]) -
                                   sources.begin());
  if (table.chosen.empty()) { // a later file may have its label at the end
    encoding.roles.push_back(kind_label);
    sources.push_back(0);
    if (!table.header.empty())
      encoding.names.emplace_back("label");
  }
  return {std::move(table), std::move(sources)};
}

} // namespace talus::io
