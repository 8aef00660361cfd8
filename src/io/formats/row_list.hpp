#pragma once

#include "comm/communicator.hpp"
#include "core/memory/piece_list.hpp"
#include "io/formats/entry_list.hpp"

#include <talus/io/dataset.hpp>

#include <limits>

// Matrices of features, and how they are put together from what threads have read.
namespace talus::io {

inline constexpr std::int64_t most_features = std::numeric_limits<std::int32_t>::max() - 1;

/// The rows that one thread has read. Dense ones have no indices and no ends.
struct RowList {
  std::int64_t rows = 0;
  PieceList<double> values;
  PieceList<float> floats; ///< in their place, for dense rows in single precision
  PieceList<std::int32_t> indices;
  std::vector<std::int64_t> ends; ///< of each row's entries

  void add_entry(std::int64_t index, double value) {
    indices.push_back(static_cast<std::int32_t>(index));
    values.push_back(value);
    ++entries_;
  }

  void end_sparse_row() {
    ends.push_back(entries_);
    ++rows;
  }

private:
  std::int64_t entries_ = 0;
};

/// Each makes one matrix of the lists' rows, and frees them as it goes. On this rank alone.
template <class T>
HostMatrix<T> join_dense(std::span<RowList> lists, std::int64_t width);

/// `numbers` may have a table for each list, which gives each index its new one, or `no_index` to
/// leave the entry out.
SparseRows join_sparse(std::span<RowList> lists, std::int64_t width,
                       std::span<const std::vector<Index>> numbers = {});

/// What Matrix Market and SciPy's files hold. Each rank has consecutive entries.
struct SparseMatrix {
  std::string format;
  std::string description;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  int first_number = 0;   ///< what the file calls the first row and the first column
  EntryList entries = {}; ///< with NaN for a missing value
};

/// Gives each rank an even share of the rows, with their entries in the order of the file.
/// Collective.
SparseRows rows_in(const Communicator& comm, const std::string& source, SparseMatrix matrix);

/// Sorts each row, and makes one entry of those with the same index.
void sum_repeats(SparseRows& rows);

/// Throws unless so many rows fit the node's memory. On this rank alone.
void require_room(const std::string& source, std::int64_t rows, std::int64_t columns,
                  std::size_t element_bytes, const char* things = "features");

void require_few_features(const std::string& source, std::int64_t count);

} // namespace talus::io
