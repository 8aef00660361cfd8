#pragma once

#include "mf/layout/block.hpp"
#include "mf/layout/grid.hpp"
#include "mf/layout/row_layout.hpp"

#include <talus/core/views.hpp>

#include <vector>

namespace talus::mf {

template <class Scalar>
struct PlacedEntry {
  io::Index row; ///< a position in the grid
  Cell<Scalar> cell;
};

/// The entries of this rank's row blocks, in any order. They are converted only as they are read,
/// so that they are never held twice.
template <class Scalar>
struct PlacedEntries {
  io::EntryList list;
  PerSide<std::vector<io::Index>> positions; ///< of the slots; empty if `list` has positions
  Scaling scaling;

  std::int64_t size() const { return list.size(); }
  io::Index row_of(const io::Entry& entry) const {
    return positions.rows.empty() ? entry.row : positions.rows[entry.row];
  }
  Cell<Scalar> cell_of(const io::Entry& entry) const {
    const auto value = static_cast<Scalar>((entry.value - scaling.mean) / scaling.scale);
    // Adding 0 turns -0 into 0, so that cells that compare equal have equal bits.
    return {positions.columns.empty() ? entry.column : positions.columns[entry.column], value + 0};
  }
};

/// The entries of this rank's row blocks. Their order follows from the grid and from the set of
/// entries alone, not from where or when each was read.
template <class Scalar>
struct BlockedEntries {
  Vector<Cell<Scalar>> cells;
  Vector<Run> runs;
  /// Block (i, j), with i counted from this rank's first, starts at element i * grid + j.
  std::vector<std::int64_t> first_run;
  std::int64_t repeats = 0;
};

/// The entries of this rank's row blocks, by row and then by column.
template <class Scalar>
struct SortedEntries {
  HostVector<Cell<Scalar>> cells;
  std::vector<std::int64_t> starts; ///< of each of this rank's records, and then the end
  std::int64_t repeats = 0;         ///< cells with the column of the one before
};

/// Sends each entry to the rank of its row block, given the `positions` of the slots. Collective.
template <class Scalar>
PlacedEntries<Scalar>
place_entries(const Communicator& comm, const Grid& grid, io::EntryList entries,
              const PerSide<std::vector<io::Index>>& positions, Scaling scaling);

template <class Scalar>
SortedEntries<Scalar> sort_entries(const Grid& grid, int rank, PlacedEntries<Scalar> entries);

template <class Scalar>
BlockedEntries<Scalar> make_blocks(const ExecutionSpace& space, const Grid& grid, int rank,
                                   const SortedEntries<Scalar>& sorted);

} // namespace talus::mf
