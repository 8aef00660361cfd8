#pragma once

#include "io/columns/records.hpp"
#include "io/features/table.hpp"

namespace talus::io {

/// A sample in each row, whose columns are encoded as they are read. A table of plain numbers takes
/// one pass. Any other takes a census first, to find the type of each column. Collective.
Table read_table_samples(const Records& records, const TableOptions& options);

} // namespace talus::io
