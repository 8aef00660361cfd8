#include "io/text/header.hpp"

#include "io/text/values.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace talus::io {
namespace {

/// The numbers of a line, if they rise or fall evenly. Otherwise none.
std::vector<double> series_in(const Fields& line) {
  std::vector<double> numbers;
  for (const std::string& field : line)
    if (const double number = to_number(field).value_or(NAN); std::isfinite(number))
      numbers.push_back(number);
  for (std::size_t i = 1; i < numbers.size(); ++i)
    if (!(std::fabs((numbers[i] - numbers[i - 1]) / (numbers[1] - numbers[0]) - 1) < 1e-6))
      return {};
  return numbers.size() > 1 ? numbers : std::vector<double>();
}

/// Whether the numbers of the `first` line are like years, wavelengths or pandas's 0, 1, 2, and
/// those `below` are not.
bool numbers_columns(const Fields& first, std::span<const Fields> below) {
  const std::vector<double> series = series_in(first);
  const std::size_t count = series.size();
  if (count == 0 || below.empty() ||
      std::ranges::any_of(
          below.first(std::min<std::size_t>(below.size(), 2)),
          [&](const Fields& row) { return count > 2 && series_in(row).size() >= count; }))
    return false;
  const bool counts = series[1] == series[0] + 1;
  return count > 4 || (count > 2 && series[0] >= 100) ||
         (counts && series[0] > 1900 && series[0] < 2100) ||
         (counts && series[0] == 0 && first.size() > 2 &&
          count + (first[0].empty() ? 1 : 0) == first.size());
}

struct Votes {
  int header = 0;
  int row = 0;
  bool recurs = false;
  double chance =
      1; ///< that a row's words would all be new in their columns, after Good and Turing

  void add_word(const std::string& word, const std::vector<std::string_view>& column, int weight) {
    std::map<std::string_view, int> counts;
    for (const std::string_view value : column)
      ++counts[value];
    if (counts.contains(word)) {
      recurs = true;
      row += 3;
      return;
    }
    header += weight;
    const auto top = std::span(column).first(std::min<std::size_t>(column.size(), 20));
    const auto has_digit = [](std::string_view text) {
      return text.find_first_of("0123456789") != std::string_view::npos;
    };
    const auto is_typed = [&](std::string_view text) {
      return is_quantity(text) || (top.size() > 2 && to_boolean(text));
    };
    if (!to_boolean(word) && 2 * std::ranges::count_if(top, is_typed) > std::ssize(top)) {
      header += 2;
      return;
    }
    if (!top.empty() && std::ranges::all_of(top, has_digit) && (has_digit(word) || top.size() > 2))
      ++(has_digit(word) ? row : header);
    const auto once = std::ranges::count_if(counts, [](auto one) { return one.second == 1; });
    chance *= static_cast<double>(once + 1) / static_cast<double>(column.size() + 1);
  }
};

std::vector<std::string_view> values_below(const Fields& first, std::span<const Fields> below,
                                           std::size_t field) {
  std::vector<std::string_view> column;
  for (const Fields& row : below) // part files may repeat the header
    if (field < row.size() && !is_missing(row[field], Among::numbers) &&
        (row != first || first.size() == 1))
      column.emplace_back(row[field]);
  return column;
}

} // namespace

FirstLine judge_first_line(const Fields& first, std::span<const Fields> below,
                           const HeaderHints& hints) {
  const bool is_numbered = numbers_columns(first, below);
  if (is_numbered && std::ranges::all_of(first, is_numeric))
    return FirstLine::unknown;
  Votes votes{.header = is_numbered ? 2 : 0};
  for (std::size_t field = 0; field < first.size(); ++field) {
    const std::string& cell = first[field];
    if (is_missing(cell, Among::numbers)) {
      votes.row += cell.empty() && field == 0 ? 0 : 1; // an index has no name
    } else if (is_quantity(cell) && std::isfinite(to_number(cell).value_or(0))) {
      votes.row += is_numbered ? 0 : 2;
    } else {
      votes.add_word(cell, values_below(first, below, field), hints.weight_of(cell));
    }
  }
  const bool is_new = !votes.recurs && votes.chance < 0.01;
  const int lead = votes.header + (is_new ? 2 : 0) - votes.row;
  if (lead > 1 || (lead == 1 && votes.row > 0))
    return (votes.row == 0 && !is_numbered && (votes.header > 0 || votes.chance < 1e-4)) || lead > 2
               ? FirstLine::header
               : FirstLine::likely_header;
  if (hints.is_complete || below.empty() || (lead < 0 && (votes.recurs || votes.chance > 0.4)))
    return FirstLine::row;
  // In a file of a few lines, a note is enough for the user to see the answer.
  return votes.row == 0 && below.size() >= 10 ? FirstLine::unknown : FirstLine::likely_row;
}

} // namespace talus::io
