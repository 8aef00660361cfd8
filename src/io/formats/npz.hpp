#pragma once

#include "io/features/row_list.hpp"
#include "io/ratings/entry_list.hpp"

// A sparse matrix as NumPy's zip archive of `data`, `indices`, `indptr` and `shape`.
// On this rank alone.
namespace talus::io {

enum class ZipContents : std::uint8_t { other, arrays, sparse_matrix };

ZipContents zip_contents(const std::string& path);

struct SparseEntries {
  std::string format; ///< "csr", "csc" or "coo"
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  EntryList entries = {}; ///< as they are stored, with any NaN
};

/// Reads one of so many even `parts` of the entries.
SparseEntries read_npz_entries(const std::string& path, int part, int parts);

/// Reads a whole CSR matrix.
RowList read_npz(const std::string& path);

/// SciPy's `load_npz` opens the result. Messages speak of `shown_name`.
void write_npz(const std::string& path, const std::string& shown_name, const SparseRows& rows);

} // namespace talus::io
