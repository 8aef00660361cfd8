#include "io/text/fields.hpp"

namespace talus::io {

namespace {

/// Whether `text`, inside quotes, starts with two characters that stand for the second.
bool is_escape(std::string_view text, Quotes quotes) {
  return quotes == Quotes::doubled ? text.starts_with(R"("")")
                                   : text.starts_with(R"(\")") || text.starts_with(R"(\\)");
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
    } else if (opens_quotes(*at)) {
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
    if (at != end && opens_quotes(*at)) {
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
    if (is_escape({at, end}, quotes_)) {
      ++at;
    } else if (*at == '"') {
      fields_.push_back(std::string_view(unquoted_).substr(begin));
      return at + 1;
    }
    if (*at != '\r') // only ever the first half of a line end
      unquoted_.push_back(*at);
  }
  throw LineError("a quote is not closed");
}

bool ends_inside_quotes(std::string_view line, const Syntax& syntax, bool starts_inside) {
  const std::string& delimiter = syntax.delimiter;
  if (syntax.quotes == Quotes::none || (!starts_inside && is_comment(line)))
    return false;
  const auto starts_field = [&](std::string_view before) {
    if (delimiter == " ")
      return before.empty() || is_blank(before.back());
    while (!before.empty() && !before.ends_with(delimiter) && is_blank(before.back()))
      before.remove_suffix(1);
    return before.empty() || before.ends_with(delimiter);
  };
  bool inside = starts_inside;
  const std::size_t first = line.find('"');
  const bool has_escapes = syntax.quotes == Quotes::backslash;
  for (std::size_t at = has_escapes ? 0 : first; at < line.size();
       at = has_escapes ? at + 1 : line.find('"', at + 1)) {
    if (inside && is_escape(line.substr(at), syntax.quotes))
      ++at;
    else if (line[at] == '"')
      inside = !inside && starts_field(line.substr(0, at));
  }
  return inside;
}

} // namespace talus::io
