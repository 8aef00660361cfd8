#include "io/text/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwctype>

namespace talus::io {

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
    if (*at != '\r') // only ever the first half of a line end
      unquoted_.push_back(*at);
  }
  throw LineError("a quote is not closed");
}

bool ends_inside_quotes(std::string_view line, std::string_view delimiter, bool starts_inside) {
  if (!starts_inside && is_comment(line))
    return false;
  const auto starts_field = [&](std::string_view before) {
    if (delimiter == " ")
      return before.empty() || is_blank(before.back());
    while (!before.empty() && !before.ends_with(delimiter) && is_blank(before.back()))
      before.remove_suffix(1);
    return before.empty() || before.ends_with(delimiter);
  };
  bool inside = starts_inside;
  for (std::size_t at = line.find('"'); at != std::string_view::npos; at = line.find('"', at + 1)) {
    if (inside && line.substr(at + 1).starts_with('"'))
      ++at;
    else
      inside = !inside && starts_field(line.substr(0, at));
  }
  return inside;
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
  for (std::size_t i = 0; i < result.size(); ++i) {
    const auto lead = static_cast<unsigned char>(result[i]);
    if (lead >= 'A' && lead <= 'Z')
      result[i] = static_cast<char>(lead - 'A' + 'a');
    if ((lead & 0xe0) != 0xc0 || i + 1 == result.size() || (result[i + 1] & 0xc0) != 0x80)
      continue;
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const wint_t code = (lead & 0x1fU) << 6 | (result[++i] & 0x3fU);
    if (const wint_t lower = unicode != nullptr ? towlower_l(code, unicode) : code;
        lower >= 0x80 && lower < 0x800) {
      result[i - 1] = static_cast<char>(0xc0 | lower >> 6);
      result[i] = static_cast<char>(0x80 | (lower & 0x3f));
    }
  }
  return result;
}

bool is_one_of(std::string_view field, std::initializer_list<std::string_view> words) {
  std::string word = lowercase(field);
  std::erase_if(word, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  return std::ranges::find(words, word) != words.end();
}

} // namespace talus::io
