#pragma once

#include "io/text/text_file.hpp"

#include <talus/io/dataset.hpp>

namespace talus::io {

/// Reads delimited text, and encodes its columns. Each rank gets the lines that it parsed.
/// Collective.
Dataset read_table_dataset(const Communicator& comm, const TextFile& file,
                           const DatasetOptions& options);

} // namespace talus::io
