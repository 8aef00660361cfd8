#pragma once

#include "core/kokkos/kokkos_compat.hpp"
#include "core/memory/pages.hpp"

#include <talus/core/views.hpp>

#include <string>
#include <type_traits>
#include <vector>

namespace talus {

/// Whether kernels run on the host's own cores, and host code may therefore touch their Views.
inline constexpr bool host_backend = std::is_same_v<MemorySpace, Kokkos::HostSpace>;

/// An uninitialised View; on huge pages, if it lies in host memory.
template <class View, class... Extents>
View allocate(const std::string& label, Extents... extents) {
  View view(Kokkos::view_alloc(Kokkos::WithoutInitializing, label),
            static_cast<std::size_t>(extents)...);
  if constexpr (std::is_same_v<typename View::memory_space, Kokkos::HostSpace>)
    prefer_huge_pages(view.data(), view.span() * sizeof(typename View::value_type));
  return view;
}

/// The start of `buffer`, which is replaced by a longer one if it has fewer than `count` elements.
template <class T>
T* grown(Vector<T>& buffer, std::size_t count) {
  if (buffer.size() < count)
    buffer = allocate<Vector<T>>("talus::core::buffer", count + count / 4);
  return buffer.data();
}

template <class T>
Vector<const T> copy_to_device(const std::string& label, const std::vector<T>& values) {
  const auto device = allocate<Vector<T>>(label, values.size());
  Kokkos::deep_copy(device, HostVector<const T>(values.data(), values.size()));
  return device;
}

template <class T>
std::vector<T> copy_to_host(const Vector<T>& device) {
  std::vector<T> values(device.size());
  Kokkos::deep_copy(HostVector<T>(values.data(), values.size()), device);
  return values;
}

/// A copy of a vector or a matrix, in the same memory.
template <class View>
View duplicate(const std::string& label, const View& view) {
  View copy(Kokkos::view_alloc(Kokkos::WithoutInitializing, label), view.layout());
  Kokkos::deep_copy(copy, view);
  return copy;
}

/// The elements in a row of a matrix, or 1 for a vector.
template <class View>
std::size_t row_width(const View& view) {
  if constexpr (static_cast<int>(View::rank) == 1)
    return 1;
  else
    return view.extent(1);
}

} // namespace talus
