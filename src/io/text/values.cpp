#include "io/text/values.hpp"

#include "io/text/fields.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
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
    if (text.starts_with(mark.front()) && text.starts_with(mark)) {
      text.remove_prefix(mark.size());
      return mark;
    }
  return {};
}

std::string_view take_suffix(std::string_view& text, Marks marks) {
  for (const std::string_view mark : marks)
    if (text.ends_with(mark.back()) && text.ends_with(mark)) {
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
std::optional<double> to_days(const std::string& text, Marks formats, int first_year, Time& whole) {
  using namespace std::chrono;
  for (const std::string_view format : formats) {
    std::tm time{};
    time.tm_mday = 1;
    const char* rest = strptime(text.c_str(), format.data(), &time);
    const bool is_short = format.ends_with('y');
    const int years =
        is_short ? first_year + (time.tm_year + 2000 - first_year) % 100 : time.tm_year + 1900;
    const year_month_day date(year(years), month(time.tm_mon + 1), day(time.tm_mday));
    if (rest == nullptr || years < 1000 || !date.ok())
      continue;
    const auto seconds = *rest == 'T' || *rest == ' ' ? to_seconds(rest + 1) : std::nullopt;
    if (!seconds && *rest != '\0')
      continue;
    whole.has_short_year = is_short;
    return static_cast<double>(sys_days(date).time_since_epoch().count()) +
           seconds.value_or(0) / seconds_in_day;
  }
  return std::nullopt;
}

/// Whether `text` starts like `shape`, in which 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text.substr(0, shape.size()), shape, [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

} // namespace

bool is_missing(std::string_view field, Among among) {
  static constexpr std::array<std::string_view, 20> marks{
      "?",    "NA",   "na",   "N/A",  "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN",
      "-nan", "NULL", "null", "Null", "\\N", "None", "NaT",  "Na",  "Nan", "."};
  constexpr std::size_t wordlike = 5; // the last ones
  if (field.empty() || field.size() > 4 || (field.back() >= '0' && field.back() <= '9'))
    return field.empty();
  const auto usual = std::span(marks).first(marks.size() - (among == Among::words ? wordlike : 0));
  return std::ranges::find(usual, field) != usual.end();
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
  constexpr std::array<std::string_view, 8> words{"no", "yes", "false", "true", "n", "y", "f", "t"};
  for (std::size_t i = 0; i < words.size(); ++i)
    if (field.size() == words[i].size() &&
        strncasecmp(field.data(), words[i].data(), field.size()) == 0)
      return Boolean{i % 2 == 1,
                     static_cast<Boolean::Spelling>(std::max<std::size_t>(i / 2, 1) - 1)};
  return std::nullopt;
}

Time to_time(std::string_view field, int first_year) {
  constexpr std::size_t longest = 40;
  const bool is_compact = has_shape(field, "00000000T0000");
  if (field.size() > longest || field.find_first_of(all_digits) == std::string_view::npos ||
      (field.find_first_of("-/.: ") == std::string_view::npos && !is_compact))
    return {};
  const std::string text =
      !is_compact ? std::string(field)
                  : fmt::format("{}-{}-{}:{}{}{}", field.substr(0, 4), field.substr(4, 2),
                                field.substr(6, 5), field.substr(11, 2),
                                has_shape(field.substr(13), "00") ? ":" : "", field.substr(13));
  Time time;
  const auto days = [&](Marks formats) { return to_days(text, formats, first_year, time); };
  auto plain = days({"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y",
                     "%d-%b-%y", "%b %d, %Y", "%b-%d-%Y", "%b %d %Y"});
  // Other numbers in these two forms are versions and codes.
  if (!plain && has_shape(field, "00.00.00"))
    plain = days({"%d.%m.%y"});
  if (!plain && field.size() == 7 && field > "1800" && field < "2200" &&
      has_shape(field, "0000-00"))
    plain = days({"%Y-%m"});
  if (const auto seconds = plain ? std::nullopt : to_seconds(text.c_str()))
    plain = *seconds / seconds_in_day;
  time.day_first = plain ? plain : days({"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"});
  time.month_first = plain ? plain : days({"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"});
  return time;
}

std::string time_text(double days) {
  const double micros = std::round(std::clamp(days, -1e8, 1e8) * seconds_in_day * 1e6);
  const auto seconds = static_cast<std::time_t>(std::floor(micros / 1e6));
  std::tm time{};
  gmtime_r(&seconds, &time);
  const char* format = days > 0 && days < 1 ? "%T" : "%F %T";
  std::string text(64, '\0');
  text.resize(
      std::strftime(text.data(), text.size(), days == std::floor(days) ? "%F" : format, &time));
  const double rest = micros - static_cast<double>(seconds) * 1e6;
  return rest > 0 ? fmt::format("{}.{:06.0f}", text, rest) : text;
}

std::string number_text(double number) {
  if (number == std::floor(number) && std::fabs(number) < 0x1p53)
    return std::to_string(static_cast<std::int64_t>(number));
  return std::isnan(number) ? "" : fmt::to_string(number);
}

bool is_quantity(std::string_view field) {
  return to_amount(field, Decimal::point) || to_amount(field, Decimal::comma) || to_time(field);
}

std::size_t listed_numbers(std::string_view field, char separator) {
  FieldSplitter splitter({std::string(1, separator), Quotes::none});
  const auto pieces = splitter.split(field);
  return std::ranges::all_of(pieces, is_numeric) ? pieces.size() : 0;
}

} // namespace talus::io
