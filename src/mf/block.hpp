#pragma once

#include "io/entries.hpp"
#include "mf/row_layout.hpp"

#include <cstdint>

namespace talus::detail {

template <class Scalar>
struct Cell {
  Index column; ///< a position in the grid
  Scalar value;
};

/// Consecutive cells of one row in one block, by ascending column.
struct Run {
  /// Longer rows are cut, so that their pieces are shuffled too, and a run fits a fixed buffer.
  static constexpr std::uint32_t longest = 256;

  std::int64_t first_cell;
  Index row; ///< among this rank's records
  std::uint32_t length;
};

/// All that a kernel needs of one block, in the memory of the backend.
template <class Scalar>
struct Block {
  RowLayout layout;
  Scalar* rows = nullptr; ///< this rank's records
  Records<Scalar> columns;
  Index first_column = 0; ///< the position of `columns.data`
  const Cell<Scalar>* cells = nullptr;
  const Run* runs = nullptr; ///< by ascending row
  std::int64_t run_count = 0;
};

} // namespace talus::detail
