#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace talus::detail {

/// Cuts lines into fields. Blanks around a field are dropped, and CSV quoting is undone.
class FieldSplitter {
public:
  /// A `delimiter` of " " stands for any run of spaces and tabs.
  explicit FieldSplitter(std::string delimiter) : delimiter_(std::move(delimiter)) {}

  /// The fields last as long as `line` does, and until the next call. Throws a LineError if a
  /// quote is left open.
  std::span<const std::string_view> split(std::string_view line);

private:
  void split_at_blanks(const char* at, const char* end);
  void split_at_delimiter(const char* at, const char* end);
  const char* take_quoted(const char* at, const char* end);

  std::string delimiter_;
  std::vector<std::string_view> fields_;
  std::string unquoted_;
};

/// `line` without leading spaces and tabs.
std::string_view skip_blanks(std::string_view line);

/// Reads all of `field` as a number; infinities and NaNs count, and so does an overflow.
std::optional<double> to_number(std::string_view field);
std::optional<std::int64_t> to_integer(std::string_view field);

/// Throws a LineError unless `field` is a finite number.
double to_finite(std::string_view field);

/// `text` for a message: in quotes, shortened, with control characters escaped.
std::string shown(std::string_view text);

std::string lowercase(std::string_view text);

/// Appends `field` to a line of CSV, quoted if a reader would otherwise change it.
void append_csv_field(std::string& line, std::string_view field);

} // namespace talus::detail
