#pragma once

#include "io/text/numbers.hpp"

#include <string>

// What a field of a table can hold, apart from a plain number.
namespace talus::io {

/// Empty, or one of the usual marks, such as NA, NaN, null or a question mark.
bool is_missing(std::string_view field);
/// The same, with marks such as None, which among words could be a word like any other.
bool is_missing_number(std::string_view field);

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

  explicit operator bool() const { return day_first || month_first; }
};

Time to_time(std::string_view field);

/// Undoes `to_time`, in the form of ISO 8601 and to the second.
std::string time_text(double days);

/// Whether `field` is an amount or a time, and so neither a word nor the name of a column.
bool is_quantity(std::string_view field);

/// The form in which words that differ only in letter case or a final dot are equal, and so are
/// 51 and 51.0.
std::string folded(std::string_view word);

/// "51" for "51.0". Empty unless `field` is digits, a point and zeros.
std::string_view without_zero_fraction(std::string_view field);

} // namespace talus::io
