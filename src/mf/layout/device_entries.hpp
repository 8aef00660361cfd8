#pragma once

#include "core/kokkos/backend_traits.hpp"
#include "mf/layout/windowed_entries.hpp"

// The set-up of `blocked_entries.hpp` and `windowed_entries.hpp` for a GPU, which has one worker.
// It gives the same runs, from a sort on the device.
namespace talus::mf {

/// The sort needs up to six times the memory that the entries then keep. If that is more than any
/// GPU can be expected to have, the host does the work.
template <class Scalar>
bool sorts_on_device(const Context& context, const PlacedEntries<Scalar>& entries) {
  constexpr std::size_t budget = std::size_t{8} << 30;
  return traits_of(context).teams && 6 * sizeof(Cell<Scalar>) * entries.size() <= budget;
}

template <class Scalar>
BlockedEntries<Scalar> make_blocks_on_device(const ExecutionSpace& space, const Grid& grid,
                                             int rank, PlacedEntries<Scalar> entries);

template <class Scalar>
WindowedEntries<Scalar> cut_by_column_on_device(const ExecutionSpace& space, const Grid& grid,
                                                int rank, PlacedEntries<Scalar> entries);

template <class Scalar>
WindowedEntries<Scalar> cut_by_row_on_device(const ExecutionSpace& space, const Grid& grid,
                                             int rank, PlacedEntries<Scalar> entries, int windows,
                                             std::optional<Random> deal);

} // namespace talus::mf
