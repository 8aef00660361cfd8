#pragma once

#include <Kokkos_Core.hpp>

#include <algorithm>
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

namespace detail {

/// A HostVector or a HostMatrix with the elements of any `view`. A vector becomes one column.
template <class Host, class View>
Host host_copy(const View& view) {
  static_assert(static_cast<int>(View::rank) <= static_cast<int>(Host::rank),
                "too many dimensions");
  const auto layout = [&](int rank) {
    return rank == 1 ? Kokkos::LayoutRight(view.extent(0))
                     : Kokkos::LayoutRight(view.extent(0), View::rank == 1 ? 1 : view.extent(1));
  };
  // Only contiguous Views can be copied between memories.
  const Kokkos::View<typename View::non_const_data_type, Kokkos::LayoutRight,
                     typename View::memory_space>
      packed("talus::packed", layout(View::rank));
  Kokkos::deep_copy(packed, view);
  const auto mirror = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), packed);
  Host copy("talus::samples", layout(Host::rank));
  std::copy_n(mirror.data(), mirror.size(), copy.data());
  return copy;
}

} // namespace detail
} // namespace talus
