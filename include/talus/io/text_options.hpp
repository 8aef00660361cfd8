#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace talus {

enum class Decimal : std::uint8_t { point, comma };

/// How a quote is written inside a quoted field.
enum class Quotes : std::uint8_t {
  doubled,   ///< as in CSV
  backslash, ///< as Spark writes it
  none,      ///< no field is quoted, so a quote is a character like any other
};
inline constexpr std::array quotes_names{"doubled", "backslash", "none"};

/// What becomes of a missing value, such as an empty field, NA, NaN, null or a question mark.
enum class Missing : std::uint8_t {
  fill, ///< a feature is filled in from the training data, and a row without a label is skipped
  error,
  empty, ///< as `fill`, but among words only an empty field is missing, so NA is a word
};
inline constexpr std::array missing_names{"fill", "error", "empty"};

/// How to read text. What is left empty is detected.
///
/// A path of text may name a file, a pipe, "-" for standard input, or a folder of part files, and
/// each may be gzipped. Only rank 0 need see any of these but a plain file.
struct TextOptions {
  /// What stands between fields. " " means any run of spaces and tabs.
  std::string delimiter = {};
  /// Whether the first line names the columns.
  std::optional<bool> header = std::nullopt;
  /// Lines above that one.
  std::optional<int> skip_lines = std::nullopt;
  std::optional<Decimal> decimal = std::nullopt;
  /// As iconv names it. By default UTF-8, or what a byte order mark says.
  std::string encoding = {};
  /// Of LIBSVM features: 0 or 1. By default 0 if that index occurs.
  std::optional<int> first_index = std::nullopt;
  std::optional<Quotes> quotes = std::nullopt;
};

} // namespace talus
