#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

// The one rule that tells a header from a first row.
namespace talus::io {

using Fields = std::vector<std::string>;

/// What the reader of a table expects of its header.
struct HeaderHints {
  /// How strongly a word speaks for a header: 0 not at all, and 2 as a word above numbers does.
  std::function<int(const std::string&)> weight_of = [](const std::string&) { return 0; };
  /// Whether those weights know the very names that a header would have.
  bool is_complete = false;
};

enum class FirstLine : std::uint8_t { header, likely_header, unknown, likely_row, row };

/// Weighs each field of the `first` line against the column `below` it.
FirstLine judge_first_line(const Fields& first, std::span<const Fields> below,
                           const HeaderHints& hints);

} // namespace talus::io
