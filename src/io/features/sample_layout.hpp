#pragma once

#include "io/text/table_layout.hpp"

#include <talus/io/samples.hpp>

// Delimited text with a sample on each line.
#include <fmt/format.h>

namespace talus::io {

/// What the text holds.
enum class Contents : std::uint8_t { features_and_label, features, labels };

/// Whether the first line looks like a header, judged by itself.
bool looks_like_header(const TableHead& head);

/// Finds the header and the body. `header` is the user's word, and `guess` is about the first plain
/// line. NumPy writes its header as a comment above that.
TableLayout locate_header(const TableHead& head, std::optional<bool> header, bool guess);

/// `to_finite`, whose LineError names the `column`, from 0, and gives `advice` about a word.
inline double to_feature(std::string_view field, std::optional<Decimal> decimal, std::size_t column,
                         std::string_view advice) {
  try {
    return to_finite(field, decimal);
  } catch (const LineError& error) {
    throw LineError(fmt::format("in column {}, {}{}{}", column + 1, error.what(),
                                is_name(field) ? "; " : "", is_name(field) ? advice : ""));
  }
}

void drop_columns(const TextFile& file, const std::vector<std::string>& columns,
                  TableLayout& layout);

/// `chosen` holds the fields that are labels. On this rank alone.
TableLayout sample_layout(const TextFile& file, const SampleOptions& options, Contents contents);

} // namespace talus::io
