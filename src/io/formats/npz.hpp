#pragma once

#include "io/formats/row_list.hpp"

// A sparse matrix as NumPy's zip archive of `data`, `indices`, `indptr` and `shape`.
// On this rank alone.
namespace talus::io {

enum class ZipContents : std::uint8_t { other, arrays, sparse_matrix };

ZipContents zip_contents(const std::string& path);

/// Reads one of so many even `parts` of the entries, which may be stored as CSR, CSC or COO. A zip
/// archive cannot be entered in the middle, so it unpacks what precedes them too.
SparseMatrix read_npz(const std::string& path, int part = 0, int parts = 1);

/// SciPy's `load_npz` opens the result. Messages speak of `shown_name`.
void write_npz(const std::string& path, const std::string& shown_name, const SparseRows& rows);

} // namespace talus::io
