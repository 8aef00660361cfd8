#include "data/samples/column_notes.hpp"

#include "data/samples/identifiers.hpp"
#include "data/schema/names.hpp"
#include "io/text/words.hpp"

#include <fmt/ranges.h>

#include <unordered_map>

namespace talus::data {

using namespace io;

namespace {

std::string list_of(const std::vector<std::string>& items, std::size_t most) {
  const auto shown_items = std::span(items).first(std::min(most, items.size()));
  return fmt::format("{}{}", fmt::join(shown_items, ", "),
                     items.size() > most ? fmt::format(" and {} more", items.size() - most) : "");
}

/// Whether the categories are all numbers, and many, and either mostly fractions or close together.
/// The ids of a large catalogue are neither.
bool are_measurements(const Fields& categories) {
  constexpr std::size_t most_levels = 20;
  std::vector<double> values;
  for (const std::string& text : categories) {
    const auto amount =
        to_amount(text, text.find('.') == std::string::npos ? Decimal::comma : Decimal::point);
    if (!amount || is_padded(text))
      return false;
    values.push_back(amount->value);
  }
  const auto fractions = std::ranges::count_if(values, [](double x) { return x != std::floor(x); });
  return values.size() > most_levels && (2 * fractions > std::ssize(values) ||
                                         std::ranges::max(values) - std::ranges::min(values) <
                                             4 * static_cast<double>(values.size()));
}

} // namespace

std::string describe_samples(const Table& table, const SampleColumns& columns) {
  constexpr std::size_t most_names = 8;
  std::string text = table.description;
  const auto add = [&](std::string_view what, const std::vector<std::size_t>& places) {
    Fields names(places.size());
    for (std::size_t i = 0; i < std::min(most_names, names.size()); ++i)
      names[i] = table.name_of(places[i]);
    if (!names.empty())
      text += fmt::format("; {} column{} {}", what, names.size() == 1 ? "" : "s",
                          list_of(names, most_names));
  };
  add(columns.labels.size() == 1 ? "the label in" : "the labels in", columns.labels);
  for (const auto& [what, kinds] :
       std::initializer_list<std::array<std::string_view, 2>>{{"numbers in", "np"},
                                                              {"booleans in", "b"},
                                                              {"times in", "tdm"},
                                                              {"categories in", "c"},
                                                              {"no use for", "xl"}}) {
    std::vector<std::size_t> places;
    for (std::size_t column = 0; column < columns.kinds.size(); ++column)
      if (kinds.find(columns.kinds[column]) != std::string_view::npos &&
          std::ranges::count(columns.labels, column) == 0)
        places.push_back(column);
    add(what, places);
  }
  return text;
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

std::string option_for_categories(const Table& table, const SampleColumns& columns,
                                  std::size_t column) {
  constexpr std::size_t most_names = 30;
  Fields others;
  for (const std::size_t other : columns.features())
    if (other != column && columns.kinds[other] != kind_category && others.size() <= most_names)
      others.push_back(table.name_of(other));
  if (others.empty() || others.size() > most_names)
    return others.empty() ? "`.one_hot`"
                          : "`.one_hot`, and the other columns as `.numeric_columns`";
  return fmt::format("`.one_hot` `.numeric_columns = {}`",
                     as_argument(fmt::to_string(fmt::join(others, ","))));
}

Fields doubt_features(const std::string& source, const Encoding& encoding, std::int64_t rows) {
  std::vector<Fields> categories(encoding.roles.size());
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  for (std::size_t feature = 0; feature < encoding.features.size(); ++feature)
    if (const std::string& name = encoding.features[feature];
        encoding.roles[column_of[feature]] == kind_category)
      if (const std::string text = name.substr(name.find('=') + 1); !is_missing(text))
        categories[column_of[feature]].push_back(text);
  Fields notes;
  Fields measured;
  for (std::int64_t column = 0; column < std::ssize(categories); ++column) {
    const std::string name = encoding.name_of(column);
    const std::int64_t count = std::ssize(categories[column]);
    if (are_measurements(categories[column]) && meaning_of(name).numbers != Numbers::ids)
      measured.push_back(name);
    else if (const bool has_many = count >= fewest_telling_rows && 3 * count > rows;
             has_many || (encoding.roles[column] != kind_label && fold_case(name) == "id"))
      notes.push_back(fmt::format(
          "{}: the column {} is used{}; to leave it out, give {}", source, name,
          has_many ? fmt::format(", with a feature for each of its {} values", count) : "",
          option_to_drop(name)));
    if (const auto pair = two_spellings(categories[column]))
      notes.push_back(
          fmt::format("{}: in column {}, {} are two categories; if they are one, spell them alike",
                      source, name, *pair));
  }
  if (!measured.empty())
    notes.push_back(fmt::format("{}: each number in {} is a category of its own; if they are "
                                "measurements, give `.numeric_columns = {}`",
                                source, list_of(measured, 8),
                                as_argument(fmt::to_string(fmt::join(measured, ",")))));
  return notes;
}

std::optional<std::string> two_spellings(const Fields& words) {
  constexpr std::size_t most_words = 100'000; // more are ids, in which letter case counts
  std::unordered_map<std::string, std::string_view> spellings;
  for (const std::string& word :
       std::span(words).first(words.size() > most_words ? 0 : words.size()))
    if (const auto [first, is_new] = spellings.emplace(fold_spelling(word), word); !is_new)
      return fmt::format("{} and {}", shown(first->second), shown(word));
  return std::nullopt;
}

} // namespace talus::data
