#include "io/text/values.hpp"

#include "io/text/fields.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>

namespace talus::io {
namespace {

using Marks = std::initializer_list<std::string_view>;

constexpr std::string_view all_digits = "0123456789";
constexpr double seconds_in_day = 86'400;

bool is_among(std::string_view field, Marks marks) {
  return std::ranges::find(marks, field) != marks.end();
}

/// Removes the one of the `marks` that `text` starts with, and returns it.
std::string_view take_prefix(std::string_view& text, Marks marks) {
  for (const std::string_view mark : marks)
    if (text.starts_with(mark)) {
      text.remove_prefix(mark.size());
      return mark;
    }
  return {};
}

std::string_view take_suffix(std::string_view& text, Marks marks) {
  for (const std::string_view mark : marks)
    if (text.ends_with(mark)) {
      text.remove_suffix(mark.size());
      return mark;
    }
  return {};
}

/// Digits in groups of three, or of two and three as in India, and then any fraction.
std::optional<double> to_grouped(std::string_view text, Decimal decimal) {
  const auto take_digits = [&] {
    const std::string_view digits = text.substr(0, text.find_first_not_of(all_digits));
    text.remove_prefix(digits.size());
    return digits;
  };
  const std::string_view other_sign = decimal == Decimal::comma ? "." : ",";
  std::string plain(take_digits());
  const bool may_lead = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  std::size_t last_group = 3;
  for (std::string_view mark;
       !(mark = take_prefix(text, {other_sign, " ", "\u00a0", "\u202f", "'", "\u2019"})).empty();) {
    const std::string_view group = take_digits();
    last_group = group.size();
    if (!may_lead || (last_group != 3 && (last_group != 2 || mark != ",")))
      return std::nullopt;
    plain += group;
  }
  if (last_group != 3 || text.find(other_sign) != std::string_view::npos ||
      (plain.empty() && !text.starts_with(sign_of(decimal))))
    return std::nullopt;
  std::ranges::replace_copy(text, std::back_inserter(plain), ',', '.');
  return to_number(plain);
}

/// The seconds of a time of day, less the offset of its zone.
std::optional<double> to_seconds(const char* text) {
  std::tm time{};
  const char* end = strptime(text, "%H:%M", &time);
  if (end == nullptr || end - text < 4 || end[-3] != ':')
    return std::nullopt;
  std::string_view rest = end;
  std::optional<double> seconds = 0;
  if (!take_prefix(rest, {":"}).empty()) {
    const std::string_view figures = rest.substr(0, rest.find_first_not_of(".0123456789"));
    seconds = to_number(figures);
    rest.remove_prefix(figures.size());
  }
  take_prefix(rest, {" "});
  if (const std::string_view half = take_prefix(rest, {"AM", "PM", "am", "pm"}); !half.empty())
    time.tm_hour = time.tm_hour % 12 + (is_among(half, {"PM", "pm"}) ? 12 : 0);
  take_prefix(rest, {"UTC", "GMT"});
  const std::string zone(rest);
  end = zone.empty() ? "" : strptime(zone.c_str(), "%z", &time);
  if (!seconds || end == nullptr || *end != '\0')
    return std::nullopt;
  return 3600.0 * time.tm_hour + 60.0 * time.tm_min + *seconds -
         static_cast<double>(time.tm_gmtoff);
}

/// A date in the first of the `formats` that fits, and any time of day after it.
std::optional<double> to_days(const std::string& text, std::initializer_list<const char*> formats) {
  using namespace std::chrono;
  for (const char* format : formats) {
    std::tm time{};
    const char* rest = strptime(text.c_str(), format, &time);
    const year_month_day date(year(time.tm_year + 1900), month(time.tm_mon + 1), day(time.tm_mday));
    if (rest == nullptr || date.year() < year(1000) || !date.ok())
      continue;
    const auto seconds = *rest == 'T' || *rest == ' ' ? to_seconds(rest + 1) : std::nullopt;
    if (seconds || *rest == '\0')
      return static_cast<double>(sys_days(date).time_since_epoch().count()) +
             seconds.value_or(0) / seconds_in_day;
  }
  return std::nullopt;
}

} // namespace

bool is_missing(std::string_view field) {
  // Na and Nan may be an element and a name.
  return field.size() <= 4 && (field.empty() || field[0] < '0' || field[0] > '9') &&
         is_among(field, {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN",
                          "-nan", "NULL", "null", "Null", "\\N"});
}

bool is_missing_number(std::string_view field) {
  return is_missing(field) || is_among(field, {"None", "NaT", "Na", "Nan"});
}

std::optional<Amount> to_amount(std::string_view field, Decimal decimal) {
  field = skip_blanks(field.substr(0, field.find_last_not_of(' ') + 1)); // even inside quotes
  if (const auto plain = to_number(field);
      plain && (decimal == Decimal::point || field.find('.') == std::string_view::npos))
    return Amount{*plain};
  if (field.find_first_of("0123456789-") == std::string_view::npos)
    return std::nullopt;
  // Accountants put losses in brackets. But (1) is no loss.
  bool negative = field.starts_with('(') && field.ends_with(')') &&
                  field.find_first_not_of("()0123456789") != std::string_view::npos;
  if (negative)
    field = field.substr(1, field.size() - 2);
  const auto take_sign = [&] {
    negative = negative || is_among(take_prefix(field, {"-", "\u2212", "+"}), {"-", "\u2212"});
  };
  const Marks units{"%",   "$",  "\u20ac", "\u00a3", "\u00a5", "\u20b9", "R$",
                    "US$", "A$", "C$",     "USD",    "EUR",    "GBP",    "CHF"};
  const Marks blanks{" ", "\u00a0", "\u202f"};
  take_sign();
  std::string_view unit = take_prefix(field, units);
  bool is_dash = false;
  if (!unit.empty()) {
    while (!take_prefix(field, blanks).empty()) {
    }
    is_dash = field == "-";
    if (field.starts_with('(') && field.ends_with(')')) {
      negative = true;
      field = field.substr(1, field.size() - 2);
    }
    take_sign();
  } else if (unit = take_suffix(field, units); !unit.empty()) {
    take_suffix(field, blanks);
  }
  if (is_dash) // their zero
    return Amount{0, unit};
  const auto size = to_grouped(field, decimal);
  return size ? std::optional(Amount{negative ? -*size : *size, unit}) : std::nullopt;
}

double to_finite_amount(std::string_view field, std::optional<Decimal> decimal) {
  const auto amount = to_amount(field, decimal.value_or(Decimal::point));
  const auto other = decimal ? std::nullopt : to_amount(field, Decimal::comma);
  const bool doubtful = amount && other && amount->value != other->value;
  const auto only = amount ? amount : other;
  return only && !doubtful && std::isfinite(only->value) ? only->value
                                                         : parse_finite(field, decimal);
}

std::optional<Boolean> to_boolean(std::string_view field) {
  const std::string word = field.size() <= 5 ? lowercase(field) : "";
  if (is_among(word, {"yes", "no", "true", "false"}))
    return Boolean{word == "yes" || word == "true", Boolean::words};
  if (word == "y" || word == "n")
    return Boolean{word == "y", Boolean::y_and_n};
  if (word == "t" || word == "f")
    return Boolean{word == "t", Boolean::t_and_f};
  return std::nullopt;
}

Time to_time(std::string_view field) {
  constexpr std::size_t longest = 40;
  if (field.size() > longest || field.find_first_of(all_digits) == std::string_view::npos ||
      field.find_first_of("-/.: ") == std::string_view::npos)
    return {};
  const std::string text(field);
  if (const auto days = to_days(text, {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y",
                                       "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"}))
    return {days, days};
  if (const auto seconds = to_seconds(text.c_str()))
    return {*seconds / seconds_in_day, *seconds / seconds_in_day};
  return {to_days(text, {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"}),
          to_days(text, {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"})};
}

std::string time_text(double days) {
  const auto seconds = static_cast<std::time_t>(std::llround(days * seconds_in_day));
  std::tm time{};
  gmtime_r(&seconds, &time);
  const char* format = days > 0 && days < 1 ? "%T" : "%F %T";
  std::string text(64, '\0');
  text.resize(
      std::strftime(text.data(), text.size(), days == std::floor(days) ? "%F" : format, &time));
  return text;
}

bool is_quantity(std::string_view field) {
  return to_amount(field, Decimal::point) || to_amount(field, Decimal::comma) || to_time(field);
}

std::string_view without_zero_fraction(std::string_view field) {
  const std::size_t point = field.find_first_not_of(all_digits, field.starts_with('-') ? 1 : 0);
  const bool whole = point != std::string_view::npos && field[point] == '.' &&
                     field.find_first_not_of('0', point + 1) == std::string_view::npos;
  return field.substr(0, whole ? point : 0);
}

std::string folded(std::string_view word) {
  if (const std::string_view whole = without_zero_fraction(word); !whole.empty())
    return std::string(whole);
  return lowercase(word.substr(0, word.size() - (word.ends_with('.') ? 1 : 0)));
}

} // namespace talus::io
