#pragma once

#include "io/ratings/ratings_data.hpp"
#include "io/text/text_file.hpp"

namespace talus::io {

/// Whether the file has a Matrix Market banner, or the extension of one. On this rank alone.
bool is_matrix_market(const TextFile& file);

/// Reads a real matrix in coordinate or array form, and expands its symmetry. Collective.
RatingsData read_matrix_market(const Communicator& comm, const TextFile& file);

} // namespace talus::io
