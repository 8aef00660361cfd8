#pragma once

#include "io/text/numbers.hpp"
#include "io/text/words.hpp"

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace talus::io {

/// A fault in the line that was read last. Whoever knows the line's number adds file and line.
class LineError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

/// How a line is cut into fields.
struct Syntax {
  std::string delimiter = {}; ///< " " stands for any run of spaces and tabs
  Quotes quotes = Quotes::doubled;
};

/// Cuts lines into fields. Blanks around a field are dropped, and quoting is undone.
class FieldSplitter {
public:
  explicit FieldSplitter(Syntax syntax = {" "})
      : delimiter_(std::move(syntax.delimiter)), quotes_(syntax.quotes) {}

  /// The fields last as long as `line` does, and until the next call. Throws a LineError if a
  /// quote is left open.
  std::span<const std::string_view> split(std::string_view line);

  /// About a field of the last line.
  bool was_quoted(std::string_view field) const {
    return std::less_equal()(unquoted_.data(), field.data()) &&
           std::less_equal()(field.data(), unquoted_.data() + unquoted_.size());
  }

private:
  bool opens_quotes(char c) const { return c == '"' && quotes_ != Quotes::none; }
  void split_at_blanks(const char* at, const char* end);
  void split_at_delimiter(const char* at, const char* end);
  const char* take_quoted(const char* at, const char* end);

  std::string delimiter_;
  Quotes quotes_;
  std::vector<std::string_view> fields_;
  std::string unquoted_;
};

/// `line` without leading spaces and tabs.
inline std::string_view skip_blanks(std::string_view line) {
  while (!line.empty() && is_blank(line.front()))
    line.remove_prefix(1);
  return line;
}

inline bool starts_with_comment_sign(std::string_view line) {
  line = skip_blanks(line);
  return line.starts_with('#') || line.starts_with('%');
}

/// Whether `line` starts with # or %, and then a space or the same sign. An id may start with
/// either.
inline bool is_comment(std::string_view line) {
  line = skip_blanks(line);
  return starts_with_comment_sign(line) &&
         (line.size() == 1 || line[1] == ' ' || line[1] == line[0]);
}

/// Whether the line's end lies within a quoted field, given whether its start does.
bool ends_inside_quotes(std::string_view line, const Syntax& syntax, bool starts_inside);

} // namespace talus::io
