#include "io/features/column_notes.hpp"

#include "io/columns/roles.hpp"
#include "io/features/identifiers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace talus::io {
namespace {

std::string list_of(const std::vector<std::string>& items, std::size_t most) {
  const auto shown_items = std::span(items).first(std::min(most, items.size()));
  return fmt::format("{}{}", fmt::join(shown_items, ", "),
                     items.size() > most ? fmt::format(" and {} more", items.size() - most) : "");
}

/// As a shell must get it.
std::string as_argument(const std::string& text) {
  return text.find_first_of(" \"$;()&|<>*?#") == std::string::npos ? text : "'" + text + "'";
}

/// The columns of categories whose values are all numbers, and many, and either mostly fractions or
/// close together. The ids of a large catalogue are neither.
std::vector<std::string> measured_categories(const Encoding& encoding) {
  constexpr std::int64_t most_levels = 20;
  struct Values {
    std::int64_t count = 0, fractions = 0, words = 0;
    double low = HUGE_VAL, high = -HUGE_VAL;
  };
  std::map<std::int64_t, Values> columns;
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  for (std::size_t feature = 0; feature < encoding.features.size(); ++feature) {
    const std::string_view name = encoding.features[feature];
    const std::string_view text = name.substr(name.find('=') + 1);
    if (column_of[feature] < 0 || encoding.roles[column_of[feature]] != kind_category ||
        is_missing(text))
      continue;
    Values& values = columns[column_of[feature]];
    auto amount = to_amount(text, Decimal::point);
    if (!amount)
      amount = to_amount(text, Decimal::comma);
    if (!amount) {
      ++values.words;
      continue;
    }
    ++values.count;
    values.fractions += amount->value != std::floor(amount->value) ? 1 : 0;
    values.low = std::min(values.low, amount->value);
    values.high = std::max(values.high, amount->value);
  }
  std::vector<std::string> names;
  for (const auto& [column, values] : columns)
    if (values.words == 0 && values.count > most_levels && !names_an_id(encoding.name_of(column)) &&
        (2 * values.fractions > values.count ||
         values.high - values.low < 4 * static_cast<double>(values.count)))
      names.push_back(encoding.name_of(column));
  return names;
}

} // namespace

std::string describe_samples(const EncodedLayout& layout, const Encoding& encoding) {
  constexpr std::size_t most_names = 8;
  const TableLayout& table = layout.table;
  std::string text = table.describe();
  const auto add = [&](const std::string& what, const std::vector<std::size_t>& fields) {
    std::vector<std::string> names;
    names.reserve(fields.size());
    for (const std::size_t field : fields)
      names.push_back(table.name_of(field));
    if (!names.empty())
      text += fmt::format("; {} column{} {}", what, names.size() == 1 ? "" : "s",
                          list_of(names, most_names));
  };
  add(table.chosen.size() == 1 ? "the label in" : "the labels in", table.chosen);
  TableLayout rest = table;
  rest.dropped.clear();
  for (const auto& [type, plural] :
       {std::pair{"number", "numbers in"}, std::pair{"boolean", "booleans in"},
        std::pair{"time", "times in"}, std::pair{"category", "categories in"}}) {
    std::vector<std::size_t> fields;
    for (std::size_t column = 0; column < encoding.roles.size(); ++column)
      if (encoding.roles[column] != kind_label &&
          std::string_view(type_name(encoding.roles[column])) == type)
        fields.push_back(layout.sources[column]);
    add(plural, fields);
    rest.dropped.insert(rest.dropped.end(), fields.begin(), fields.end());
  }
  add("no use for", rest.other_fields());
  return text;
}

std::vector<ColumnSummary> summarize_columns(const EncodedLayout& layout, const Encoding& encoding,
                                             const std::vector<ColumnCensus>& census,
                                             std::int64_t classes) {
  std::vector<ColumnSummary> columns(layout.table.fields);
  for (std::size_t field = 0; field < layout.table.fields; ++field)
    columns[field] = census[field].summary(layout.table, field);
  const std::vector<ColumnSummary> used = encoding.describe();
  for (std::size_t column = 0; column < used.size(); ++column) {
    if (encoding.roles[column] == kind_label)
      continue;
    ColumnSummary& summary = columns[layout.sources[column]];
    summary.role = used[column].role;
    summary.type = used[column].type;
    summary.range =
        encoding.roles[column] == kind_category
            ? used[column].range
            : census[layout.sources[column]].range(layout.types[layout.sources[column]]);
  }
  for (const std::size_t field : layout.table.chosen) {
    columns[field].role = "label";
    if (classes > 0)
      columns[field] = {columns[field].name, "label", "category", fmt::format("{} values", classes),
                        columns[field].missing};
  }
  return columns;
}

std::string list_counts(const Encoding& encoding, std::span<const std::int64_t> counts) {
  constexpr std::size_t most_names = 100;
  std::vector<std::string> items;
  for (std::int64_t column = 0; column < std::ssize(counts); ++column)
    if (counts[column] > 0)
      items.push_back(fmt::format("{} in column {}", counts[column], encoding.name_of(column)));
  return list_of(items, most_names);
}

std::string option_to_drop(const std::string& name) {
  return fmt::format("`.dropped_columns = {}`", as_argument(name));
}

std::string option_for_categories(const Encoding& encoding, std::size_t column) {
  constexpr std::size_t most_names = 30;
  std::vector<std::string> others;
  for (std::size_t other = 0; other < encoding.roles.size(); ++other)
    if (other != column && encoding.roles[other] != kind_label &&
        encoding.roles[other] != kind_category)
      others.push_back(encoding.name_of(static_cast<std::int64_t>(other)));
  if (others.empty() || others.size() > most_names)
    return others.empty() ? "`.one_hot`"
                          : "`.one_hot`, and the other columns as `.numeric_columns`";
  return fmt::format("`.one_hot` `.numeric_columns = {}`",
                     as_argument(fmt::to_string(fmt::join(others, ","))));
}

void add_category_notes(const EncodedLayout& layout, const Encoding& encoding, bool is_later_file,
                        const CategoryCounts& counts, std::vector<std::string>& notes) {
  if (const std::string list = list_counts(encoding, counts.missing); !list.empty())
    notes.push_back(fmt::format("{}: missing categories are filled with {}: {}", layout.table.path,
                                is_later_file
                                    ? "that of training's gaps, or else with its commonest"
                                    : "a category of their own",
                                list));
  if (counts.unknown > 0)
    notes.push_back(fmt::format(
        "fields with a category that training did not see, which count for nothing: {}{}",
        counts.unknown,
        layout.table.header.empty() ? "; if the first line is a header, give `.header = 1`" : ""));
}

std::string note_on_id(const std::string& source, const std::string& name) {
  return fmt::format("{}: the column {} looks like a row number or an id, so it is left out; "
                     "`.numeric_columns = {}` keeps it",
                     source, shown(name), as_argument(name));
}

void doubt_features(const Communicator& comm, Table& table, const std::vector<std::string>& meant) {
  const Encoding& encoding = *table.encoding;
  const std::int64_t rows = comm.sum(table.rows());
  const std::vector<std::string> measured = measured_categories(encoding);
  if (!measured.empty())
    table.notes.push_back(fmt::format("{}: each number in {} is a category of its own; if they are "
                                      "measurements, give `.numeric_columns = {}`",
                                      table.source, list_of(measured, 8),
                                      as_argument(fmt::to_string(fmt::join(measured, ",")))));

  const std::vector<std::int64_t> values = encoding.count_features();
  for (std::int64_t column = 0; column < std::ssize(values); ++column) {
    const std::string name = encoding.name_of(column);
    const bool has_many = values[column] >= fewest_telling_rows && 3 * values[column] > rows &&
                          std::ranges::count(measured, name) == 0;
    const bool is_called_id = encoding.roles[column] != kind_label && lowercase(name) == "id" &&
                              std::ranges::count(meant, "id", lowercase) == 0;
    if (has_many || is_called_id)
      table.notes.push_back(fmt::format(
          "{}: the column {} is used{}; to leave it out, give {}", table.source, name,
          has_many ? fmt::format(", with a feature for each of its {} values", values[column]) : "",
          option_to_drop(name)));
  }
}

void doubt_classes(Table& table) {
  std::map<std::string, std::string> spellings;
  for (const std::string& name : table.label_names)
    if (const auto [first, is_new] = spellings.emplace(folded(name), name); !is_new) {
      table.notes.push_back(
          fmt::format("{}: the labels {} and {} are two classes; if they are one, spell them alike",
                      table.source, shown(first->second), shown(name)));
      return;
    }
}

} // namespace talus::io
