#pragma once

#include "core/util/random.hpp"
#include "io/text/index.hpp"
#include "mf/layout/row_layout.hpp"

#include <cstdint>

namespace talus::mf {

template <class Scalar>
struct Cell {
  io::Index column; ///< a position in the grid
  Scalar value;
};

/// Consecutive cells of one row in one block, by ascending column.
struct Run {
  /// Longer rows are cut, so that their pieces are shuffled too, and a run fits a fixed buffer.
  static constexpr std::uint32_t longest = 256;

  std::int64_t first_cell;
  io::Index row; ///< among this rank's records
  std::uint32_t length;
};

inline constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max();

/// All that a kernel needs of one block, in the memory of the backend. The update rules are
/// symmetric, so a block of the transposed matrix will do as well.
template <class Scalar>
struct Block {
  RowLayout layout;
  Scalar* rows = nullptr; ///< this rank's records
  Records<Scalar> columns;
  io::Index first_column = 0; ///< the position of `columns.data`
  const Cell<Scalar>* cells = nullptr;
  const Run* runs = nullptr; ///< by ascending row
  std::int64_t run_count = 0;
  /// Unless null, these turn the runs' rows, and the cells' columns, into numbers of records.
  const io::Index* row_slots = nullptr;
  const io::Index* column_slots = nullptr;
  /// A pass ends after so many entries.
  std::int64_t limit = no_limit;

  KOKKOS_FUNCTION io::Index record_of(const Run& run) const {
    return row_slots != nullptr ? row_slots[run.row] : run.row;
  }
  KOKKOS_FUNCTION io::Index record_of(const Cell<Scalar>& cell) const {
    return column_slots != nullptr ? column_slots[cell.column] : cell.column - first_column;
  }
};

/// What is drawn at random in a pass over a block.
struct Shuffle {
  Random random;
  bool runs = true;
  bool cells = true; ///< within a run
};

} // namespace talus::mf
