#pragma once

#include <optional>
#include <string>
#include <vector>

namespace talus {

/// How to read delimited text. What is left empty is detected. Matrix Market files need none of it.
struct ReadOptions {
  /// What stands between fields. " " means any run of spaces and tabs.
  std::string delimiter = {};
  /// Whether the first line names the columns.
  std::optional<bool> header = std::nullopt;
  /// Where the row id, the column id and the value are: header names, or numbers from 1.
  /// The first three by default.
  std::vector<std::string> columns = {};
  /// If false, a file of id pairs alone will do, as input for predictions.
  bool require_values = true;
};

} // namespace talus
