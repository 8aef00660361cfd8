#pragma once

#include "io/table.hpp"

#include <talus/io/samples.hpp>

// Delimited text with a sample on each line.
namespace talus::detail {

/// What the text holds.
enum class Contents : std::uint8_t { features_and_label, features, labels };

/// Whether the first line looks like a header, judged by itself.
bool looks_like_header(const TableHead& head);

/// Finds the header and the body. `header` is the user's word, and `guess` is about the first plain
/// line. NumPy writes its header as a comment above that.
TableLayout locate_header(const TableHead& head, std::optional<bool> header, bool guess);

/// `chosen` holds the fields that are labels. On this rank alone.
TableLayout sample_layout(const TextFile& file, const SampleOptions& options, Contents contents);

} // namespace talus::detail
