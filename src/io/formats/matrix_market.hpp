#pragma once

#include "io/formats/row_list.hpp"
#include "io/text/text_file.hpp"

namespace talus::io {

/// By its banner, or else by its name. On this rank alone.
bool is_matrix_market(const TextFile& file);

/// Reads a real matrix in coordinate or array form, and expands its symmetry. Collective.
SparseMatrix read_matrix_market(const Communicator& comm, const TextFile& file);

} // namespace talus::io
