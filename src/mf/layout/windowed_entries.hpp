#pragma once

#include "mf/layout/blocked_entries.hpp"

#include <talus/store/store.hpp>

namespace talus::mf {

/// A rank's entries, cut into windows and each of those into a part for each worker. Entries name
/// a row among this rank's records, and a column by its place in the window's keys.
template <class Scalar>
struct WindowedEntries {
  /// Whether a run is of one column, and its cells name rows. Otherwise it is the other way round.
  bool by_column = false;
  int workers = 1;
  Vector<Cell<Scalar>> cells;
  Vector<Run> runs;
  // Part `window * workers + worker` starts at these elements.
  std::vector<std::int64_t> first_run;
  std::vector<std::int64_t> first_cell;
  /// The positions of each window's columns.
  std::vector<std::vector<store::Key>> keys;
  std::int64_t repeats = 0;

  int windows() const { return static_cast<int>(keys.size()); }
  std::int64_t entries_in(int part) const { return first_cell[part + 1] - first_cell[part]; }
};

/// A window for each block of `columns`, whose workers get whole columns.
template <class Scalar>
WindowedEntries<Scalar> cut_by_column(const ExecutionSpace& space,
                                      const SortedEntries<Scalar>& sorted, const Partition& columns,
                                      int blocks, int workers);

/// Workers get whole rows. Their entries are dealt out to the windows at random, or else in order.
template <class Scalar>
WindowedEntries<Scalar> cut_by_row(const ExecutionSpace& space, const SortedEntries<Scalar>& sorted,
                                   std::int64_t columns, int windows, int workers,
                                   std::optional<Random> deal);

} // namespace talus::mf
