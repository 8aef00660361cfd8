#pragma once

#include "io/features/row_list.hpp"

// A sparse matrix as NumPy's zip archive of `data`, `indices`, `indptr` and `shape`.
// On this rank alone.
namespace talus::io {

RowList read_npz(const std::string& path);

/// SciPy's `load_npz` opens the result. Messages speak of `shown_name`.
void write_npz(const std::string& path, const std::string& shown_name, const SparseRows& rows);

} // namespace talus::io
