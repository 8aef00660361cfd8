#pragma once

#include "io/text/table_layout.hpp"

#include <talus/io/read_options.hpp>

namespace talus::io {

/// Fills in `layout.chosen` with the fields of the row id, the column id and any value. The options
/// decide, or else the names in the header, the first rows, and last the order. What those leave in
/// doubt is refused, with the option that would settle it.
void choose_ratings_columns(const TableHead& head, const ReadOptions& options, TableLayout& layout);

/// Whether the chosen values are called counts, or else none is chosen and no field could hold any.
bool holds_feedback(const TableHead& head, const TableLayout& layout);

} // namespace talus::io
