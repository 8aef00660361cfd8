#include "io/fields.hpp"

#include "io/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace talus::detail {
namespace {

constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

std::string_view without_plus(std::string_view field) {
  return field.size() > 1 && field[0] == '+' && field[1] != '-' ? field.substr(1) : field;
}

/// Reads forms like 4 and 3.75. Digits and power of ten are both exact in a double, so their
/// quotient is the correctly rounded value.
std::optional<double> to_short_decimal(std::string_view field) {
  static constexpr std::array powers{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11};
  if (field.empty() || field.size() > powers.size())
    return std::nullopt;
  std::int64_t digits = 0;
  std::size_t decimals = 0;
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (field[i] >= '0' && field[i] <= '9')
      digits = digits * 10 + (field[i] - '0');
    else if (field[i] == '.' && decimals == 0 && i + 1 < field.size())
      decimals = field.size() - i - 1;
    else
      return std::nullopt;
  }
  return static_cast<double>(digits) / powers[decimals];
}

} // namespace

std::span<const std::string_view> FieldSplitter::split(std::string_view line) {
  fields_.clear();
  unquoted_.clear();
  if (unquoted_.capacity() < line.size())
    unquoted_.reserve(line.size()); // fields point into it, so it must not move
  if (delimiter_.size() == 1 && delimiter_[0] == ' ')
    split_at_blanks(line.data(), line.data() + line.size());
  else
    split_at_delimiter(line.data(), line.data() + line.size());
  return fields_;
}

void FieldSplitter::split_at_blanks(const char* at, const char* end) {
  while (at != end) {
    if (is_blank(*at)) {
      ++at;
    } else if (*at == '"') {
      at = take_quoted(at, end);
      if (at != end && !is_blank(*at))
        throw LineError("text follows a closing quote");
    } else {
      const char* begin = at;
      while (at != end && !is_blank(*at))
        ++at;
      fields_.emplace_back(begin, at);
    }
  }
}

void FieldSplitter::split_at_delimiter(const char* at, const char* end) {
  const char first = delimiter_[0];
  const auto at_boundary = [&] {
    return at == end || (*at == first && (delimiter_.size() == 1 ||
                                          std::string_view(at, end).starts_with(delimiter_)));
  };
  const auto skip_padding = [&] {
    while (!at_boundary() && is_blank(*at))
      ++at;
  };
  for (;; at += delimiter_.size()) {
    skip_padding();
    if (at != end && *at == '"') {
      at = take_quoted(at, end);
      skip_padding();
      if (!at_boundary())
        throw LineError("text follows a closing quote");
    } else {
      const char* begin = at;
      while (!at_boundary())
        ++at;
      const char* last = at;
      while (last != begin && is_blank(last[-1]))
        --last;
      fields_.emplace_back(begin, last);
    }
    if (at == end)
      return;
  }
}

const char* FieldSplitter::take_quoted(const char* at, const char* end) {
  const std::size_t begin = unquoted_.size();
  for (++at; at != end; ++at) {
    const bool quote = *at == '"';
    at += quote ? 1 : 0; // a doubled quote stands for one
    if (quote && (at == end || *at != '"')) {
      fields_.push_back(std::string_view(unquoted_).substr(begin));
      return at;
    }
    unquoted_.push_back(*at);
  }
  throw LineError("a quote is not closed; a field cannot hold a line end");
}

std::string_view skip_blanks(std::string_view line) {
  while (!line.empty() && is_blank(line.front()))
    line.remove_prefix(1);
  return line;
}

std::optional<double> to_number(std::string_view field) {

  field = without_plus(field);
  double value = 0;
  const char* end = field.data() + field.size();
  const auto [stop, error] = std::from_chars(field.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument)
    return std::nullopt;
  if (error == std::errc::result_out_of_range)
    return lowercase(field).find("e-") != std::string::npos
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

double to_finite(std::string_view field) {
  if (const auto value = to_short_decimal(field))
    return *value;
  const auto value = to_number(field);
  if (value && std::isfinite(*value))
    return *value;
  if (value)
    throw LineError(fmt::format("the value {} is not finite", shown(field)));
  if (field.empty())
    throw LineError("the value is missing");
  const bool comma = field.find(',') != std::string_view::npos;
  throw LineError(fmt::format("the value {} is not a number{}", shown(field),
                              comma ? "; write it with a decimal point and no commas" : ""));
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string result = "'";
  for (const char c : text.substr(0, longest)) {
    if (const auto code = static_cast<unsigned char>(c); code < ' ' || code == 0x7f)
      result += fmt::format("\\x{:02x}", code);
    else
      result += c;
  }
  return result + (text.size() > longest ? "...'" : "'");
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result)
    if (c >= 'A' && c <= 'Z')
      c = static_cast<char>(c - 'A' + 'a');
  return result;
}

void append_csv_field(std::string& line, std::string_view field) {
  if (field.find_first_of(",\"\r\n") == std::string_view::npos &&
      (field.empty() || (!is_blank(field.front()) && !is_blank(field.back())))) {
    line += field;
    return;
  }
  line += '"';
  for (const char c : field)
    line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

} // namespace talus::detail
