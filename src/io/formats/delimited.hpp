#pragma once

#include "io/formats/source.hpp"

// The two readers of delimited text.
namespace talus::io {

/// Lines of a row id, a column id and a value.
RatingsData read_delimited_ratings(const Source& source, const ReadOptions& options);

/// A sample on each line, whose columns are encoded as they are read.
Table read_delimited_table(const Source& source, const TableOptions& options);

} // namespace talus::io
