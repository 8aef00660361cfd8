#include "io/text/numbers.hpp"

#include "io/text/fields.hpp"
#include "io/text/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace talus::io {
namespace {

std::string_view without_plus(std::string_view field) {
  return field.size() > 1 && field[0] == '+' && field[1] != '-' ? field.substr(1) : field;
}

std::string with_point(std::string_view field) {
  std::string text(field);
  std::ranges::replace(text, ',', '.');
  return text;
}

/// As in 12,345, where the sign is at `at`.
bool may_group_thousands(std::string_view field, std::size_t at) {
  const std::size_t first = field.find_first_not_of("+-");
  return field.size() == at + 4 && at > first && at <= first + 3 && field[first] != '0' &&
         field.find_first_not_of("0123456789", at + 1) == std::string_view::npos;
}

} // namespace

std::optional<double> to_number(std::string_view field) {
  field = without_plus(field);
  double value = 0;
  const char* end = field.data() + field.size();
  const auto [stop, error] = std::from_chars(field.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument)
    return std::nullopt;
  if (error == std::errc::result_out_of_range)
    return fold_case(field).find("e-") != std::string::npos
               ? 0
               : std::numeric_limits<double>::infinity();
  return value;
}

std::optional<std::int64_t> to_integer(std::string_view field) {
  field = without_plus(field);
  std::int64_t value = 0;
  const char* end = field.data() + field.size();
  const auto [stop, error] = std::from_chars(field.data(), end, value);
  return stop == end && error == std::errc() ? std::optional(value) : std::nullopt;
}

bool is_numeric(std::string_view field) {
  return to_number(field) ||
         (field.find(',') != std::string_view::npos && to_number(with_point(field)));
}

std::optional<Decimal> decimal_sign_of(std::string_view field) {
  const std::size_t at = field.find_first_of(".,");
  if (const std::size_t last = field.find_last_of(".,"); at != last && field[at] != field[last]) {
    const Decimal sign = field[last] == ',' ? Decimal::comma : Decimal::point;
    return to_amount(field, sign) ? std::optional(sign) : std::nullopt;
  }
  if (at == std::string_view::npos || !is_numeric(field) || may_group_thousands(field, at))
    return std::nullopt;
  return field[at] == ',' ? Decimal::comma : Decimal::point;
}

double parse_finite(std::string_view field, std::optional<Decimal> decimal) {
  if (field.empty())
    throw LineError("the value is missing");
  const bool comma = field.find(',') != std::string_view::npos;
  const auto value = comma ? to_number(with_point(field)) : to_number(field);
  if (!value)
    throw LineError(fmt::format("the value {} is not a number", shown(field)));
  if (comma && (decimal ? decimal : decimal_sign_of(field)) != Decimal::comma)
    throw LineError(
        fmt::format("the value {} has a comma; if that is its decimal sign, give "
                    "`.decimal = comma`, and if it groups thousands, `.decimal = point`",
                    shown(field)));
  if (decimal == Decimal::comma && field.find('.') != std::string_view::npos)
    throw LineError(fmt::format("the value {} has a point, but the file's decimal sign is a comma; "
                                "write all numbers alike, or see `.decimal`",
                                shown(field)));
  if (!std::isfinite(*value))
    throw LineError(fmt::format("the value {} is not finite", shown(field)));
  return *value;
}

} // namespace talus::io
