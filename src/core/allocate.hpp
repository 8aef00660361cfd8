#pragma once

#include "core/pages.hpp"

#include <talus/core/views.hpp>

#include <string>
#include <type_traits>
#include <vector>

namespace talus::detail {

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

template <class T>
Vector<const T> copy_to_device(const std::string& label, const std::vector<T>& values) {
  const auto device = allocate<Vector<T>>(label, values.size());
  Kokkos::deep_copy(device, HostVector<const T>(values.data(), values.size()));
  return device;
}

} // namespace talus::detail
