#pragma once

#include <talus/io/text_options.hpp>

#include <array>
#include <cmath>
#include <string_view>

namespace talus::io {

/// Reads all of `field` as a number; infinities and NaNs count, and so does an overflow.
std::optional<double> to_number(std::string_view field);
std::optional<std::int64_t> to_integer(std::string_view field);

/// Whether `field` is a number with a decimal point or a decimal comma.
bool is_numeric(std::string_view field);

/// The decimal sign that `field` proves, if it is a number: 1,5 and 1.500,25 do, but 1,500 and
/// 15 do not.
std::optional<Decimal> decimal_sign_of(std::string_view field);

/// `to_finite` without its shortcut.
double parse_finite(std::string_view field, std::optional<Decimal> decimal);

/// The value of up to 15 digits with a decimal `sign` or none. NaN for anything else, and for
/// a number that is padded like 007.
[[gnu::always_inline]] inline double quick_number(std::string_view field, char sign) {
  // Digits and power of ten are both exact in a double, so their quotient is correctly rounded.
  static constexpr std::array powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  // Whole numbers of each length are padded below these. Unlike their first digit, that is
  // predictable.
  static constexpr std::array least{0e0, 0e0, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool negative = field.starts_with('-');
  const std::string_view figures = field.substr(negative ? 1 : 0);
  if (figures.empty() || figures.size() > powers.size())
    return NAN;
  std::int64_t digits = 0;
  std::size_t decimals = 0;
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (figures[i] >= '0' && figures[i] <= '9')
      digits = digits * 10 + (figures[i] - '0');
    else if (figures[i] == sign && decimals == 0 && i + 1 < figures.size())
      decimals = figures.size() - i - 1;
    else
      return NAN;
  }
  if (static_cast<double>(digits) < least[decimals == 0 ? figures.size() - 1 : 0])
    return NAN;
  const double size = static_cast<double>(digits) / powers[decimals];
  return negative ? -size : size;
}

inline char sign_of(std::optional<Decimal> decimal) {
  return decimal == Decimal::comma ? ',' : '.';
}

/// Throws a LineError unless `field` is a finite number. Without a `decimal` sign, a point is one,
/// and a comma is where it cannot be grouping thousands.
inline double to_finite(std::string_view field, std::optional<Decimal> decimal = Decimal::point) {
  const double value = quick_number(field, sign_of(decimal));
  return std::isnan(value) ? parse_finite(field, decimal) : value;
}

} // namespace talus::io
