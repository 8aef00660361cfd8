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
  /// Where a table has the row id, the column id and the value: header names, or numbers from 1.
  /// By default the names in the header decide, or else the order.
  std::vector<std::string> columns = {};
  /// If false, a file of id pairs alone will do, as for predictions and implicit feedback.
  bool require_values = true;
  Repeats repeats = Repeats::keep;
  Missing missing = Missing::fill;
  /// Whether a pair whose value is missing is skipped. If one is kept, all values are left out. By
  /// default as `require_values`.
  std::optional<bool> skip_unrated = std::nullopt;
  /// `RatingsSummary::headings` of the training set. Without `columns`, a header that has the two
  /// names of its ids is read by them.
  std::vector<std::string> trained_on = {};
  /// Further files, in any format, whose entries follow those of the first.
  std::vector<std::string> more_paths = {};
  /// Whether to keep the time of each entry, which a Split by time needs. The header or the values
  /// show its column, or else the last of `columns` does.
  bool with_times = false;
  /// Whether a file that plainly has pairs alone, or counts, is excused from `require_values`.
  bool allows_feedback = false;
};

} // namespace talus
