#pragma once

#include "io/text/numbers.hpp"

#include <string>

// What a field of a table can hold, apart from a plain number.
namespace talus::io {

/// Among words, marks such as None could be a word like any other.
enum class Among : std::uint8_t { words, numbers };

/// Empty, or one of the usual marks, such as NA, NaN, null or a question mark.
bool is_missing(std::string_view field, Among among = Among::words);

/// A number as a spreadsheet shows it.
struct Amount {
  double value = 0;           ///< 13.5 for 13.5%
  std::string_view unit = {}; ///< a currency or a percent sign, which lasts for ever
};

/// Takes plain numbers too, and forms such as 52,310.75, -$310.20, (1 200,50 €) and 13.5%.
std::optional<Amount> to_amount(std::string_view field, Decimal decimal);

/// `to_finite`, but it also takes an amount whose decimal sign is given or leaves no doubt.
double to_finite_amount(std::string_view field, std::optional<Decimal> decimal);

struct Boolean {
  /// A column keeps to one of these. Otherwise single letters are categories.
  enum Spelling : std::uint8_t { words, y_and_n, t_and_f };

  bool value = false;
  Spelling spelling = words;
};

/// Yes, no, true, false or their first letters, in any letter case.
std::optional<Boolean> to_boolean(std::string_view field);

/// Days since the start of 1970, in each order in which a date such as 03/04/2024 can be read. A
/// time of day alone is a fraction of a day.
struct Time {
  std::optional<double> day_first;
  std::optional<double> month_first;
  bool has_short_year = false;

  explicit operator bool() const { return day_first || month_first; }
};

/// A year of two digits lies in the century from this one on.
inline constexpr int first_short_year = 1940;

Time to_time(std::string_view field, int first_year = first_short_year);

/// Undoes `to_time`, in the form of ISO 8601 and to the microsecond.
std::string time_text(double days);

/// As a file would have it: 100000, and not 1e+05. Empty for NaN.
std::string number_text(double number);

/// Whether `field` is an amount or a time, and so neither a word nor the name of a column.
bool is_quantity(std::string_view field);

/// How many numbers `field` lists. 0 if it holds anything else.
std::size_t listed_numbers(std::string_view field, char separator = ' ');

} // namespace talus::io
