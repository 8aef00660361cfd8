#pragma once

#include "io/features/table.hpp"
#include "io/text/table_layout.hpp"

// Delimited text with a sample on each line.

namespace talus::io {

/// Whether the first line looks like a header, judged by itself.
bool looks_like_header(const TableHead& head);

/// Finds the header and the body. `header` is the user's word, and `guess` is about the first plain
/// line. NumPy writes its header as a comment above that.
TableLayout locate_header(const TableHead& head, std::optional<bool> header, bool guess);

void drop_columns(const TextFile& file, const std::vector<std::string>& columns,
                  TableLayout& layout);

/// `chosen` holds the fields that are labels. On this rank alone.
TableLayout sample_layout(const TextFile& file, const TableOptions& options);

} // namespace talus::io
