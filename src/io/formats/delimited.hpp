#pragma once

#include "io/ratings/ratings_data.hpp"
#include "io/text/text_file.hpp"

#include <talus/io/read_options.hpp>

namespace talus::io {

/// Reads lines of a row id, a column id and a value. Collective.
RatingsData read_delimited(const Communicator& comm, const TextFile& file,
                           const ReadOptions& options);

} // namespace talus::io
