#pragma once

#include "mf/layout/block.hpp"

#include <Kokkos_Core.hpp>

// How warps update one block at once, without locks and without losing an update.
//
// Each adds its change atomically. Changes that start from one stale value could together
// overshoot, but every step falls with a running sum of squares. That sum is taken by an atomic
// addition too, so the k-th of many rivals takes as short a step as if it had come k-th.
// That is enough for as many rivals as `Contention` admits.
namespace talus::mf {

/// A multiprocessor's own cache never learns of the others' writes. These reads go past it.
template <class Scalar>
KOKKOS_FORCEINLINE_FUNCTION Scalar read_shared(const Scalar* address) {
#ifdef __HIP_DEVICE_COMPILE__ // where a lane would wait for each volatile read before the next
  return __hip_atomic_load(address, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  return *static_cast<const volatile Scalar*>(address);
#endif
}

/// Adds the change from `before` to `after`.
template <class Scalar>
KOKKOS_FORCEINLINE_FUNCTION void move_shared(Scalar* address, Scalar before, Scalar after,
                                             bool nonnegative) {
  const Scalar change = after - before;
  if (!nonnegative)
    Kokkos::atomic_add(address, change);
  else if (Kokkos::atomic_fetch_add(address, change) + change < 0)
    Kokkos::atomic_fetch_max(address, Scalar{0});
}

/// The places in a pass's order that belong to one warp. They are consecutive: in the stored order,
/// taking turns would put all warps on the runs of one long row.
template <class Scalar>
KOKKOS_FORCEINLINE_FUNCTION Range runs_of_warp(const Block<Scalar>& block, int warp, int warps) {
  return {block.run_count * warp / warps, block.run_count * (warp + 1) / warps};
}

} // namespace talus::mf
