#pragma once

#include <talus/core/names.hpp>
#include <talus/io/text_options.hpp>

#include <vector>

namespace talus {

/// What becomes of entries with the same row and column.
enum class Repeats : std::uint8_t { keep, first, last, mean, sum, error };
inline constexpr std::array repeats_names{"keep", "first", "last", "mean", "sum", "error"};

/// How to read ratings.
struct ReadOptions {
  TextOptions text = {};
  /// Where delimited text has the row id, the column id and the value: header names, or numbers
  /// from 1. The first three by default.
  std::vector<std::string> columns = {};
  /// If false, a file of id pairs alone will do, as for predictions and implicit feedback.
  bool require_values = true;
  Repeats repeats = Repeats::keep;
};

} // namespace talus
