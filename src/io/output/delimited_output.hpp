#pragma once

#include "io/bytes/output_file.hpp"
#include "io/ratings/ratings_data.hpp"

#include <talus/io/dataset.hpp>

// Ratings and samples as CSV or TSV, with a header if their file had one. Both are collective.
namespace talus::io {

/// The row id, the column id and any value.
void write_delimited(const Communicator& comm, const Destination& destination, char delimiter,
                     const RatingsData& data);

/// The fields that reading has kept, or else all features and then the label.
void write_delimited(const Communicator& comm, const Destination& destination, char delimiter,
                     const Dataset& data);

} // namespace talus::io
