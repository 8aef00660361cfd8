#pragma once

#include <Kokkos_Core.hpp>

#include <cstdint>

namespace talus {

using ExecutionSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace = ExecutionSpace::memory_space;

template <class T>
using Vector = Kokkos::View<T*, MemorySpace>;
template <class T>
using Matrix = Kokkos::View<T**, Kokkos::LayoutRight, MemorySpace>;
template <class T>
using HostVector = Kokkos::View<T*, Kokkos::HostSpace>;
template <class T>
using HostMatrix = Kokkos::View<T**, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// One rank's consecutive rows of a matrix that is spread over the ranks.
struct MatrixSlice {
  std::int64_t total_rows = 0;
  std::int64_t first_row = 0;
  HostMatrix<double> values;
};

} // namespace talus
