#pragma once

#include "mf/block.hpp"
#include "mf/engine.hpp"
#include "mf/grid.hpp"

#include <talus/core/views.hpp>

#include <vector>

namespace talus::detail {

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
  std::int64_t repeats = 0;         ///< cells of all ranks with the column of the one before
};

/// Turns the slots in `entries` into the given positions, sends each entry to the rank of its row
/// block, and sorts them there. Collective.
template <class Scalar>
SortedEntries<Scalar> sort_entries(const Communicator& comm, const Grid& grid, EntryList entries,
                                   const PerSide<std::vector<Index>>& positions, Scaling scaling);

/// `sort_entries`, cut into the blocks of the grid.
template <class Scalar>
BlockedEntries<Scalar> make_blocks(const Communicator& comm, const Grid& grid, EntryList entries,
                                   const PerSide<std::vector<Index>>& positions, Scaling scaling);

} // namespace talus::detail
