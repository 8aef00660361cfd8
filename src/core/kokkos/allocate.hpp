#pragma once

#include "core/kokkos/kokkos_compat.hpp"
#include "core/memory/pages.hpp"

#include <talus/core/views.hpp>

#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace talus {

/// Whether kernels run on the host's own cores, and host code may therefore touch their Views.
inline constexpr bool host_backend = std::is_same_v<MemorySpace, Kokkos::HostSpace>;

/// Whether launches are cut for a CPU. The build of `tests/shapes` cuts them for a GPU even there.
#ifdef TALUS_PLAYS_GPU
inline constexpr bool host_launches = false;
#else
inline constexpr bool host_launches = host_backend;
#endif

template <class View>
void advise_pages(const View& view) {
  if constexpr (std::is_same_v<typename View::memory_space, Kokkos::HostSpace>)
    prefer_huge_pages(view.data(), view.span() * sizeof(typename View::value_type));
}

/// An uninitialised View for host code.
template <class View, class... Extents>
View allocate(const std::string& label, Extents... extents) {
  static_assert(
      Kokkos::SpaceAccessibility<Kokkos::HostSpace, typename View::memory_space>::accessible);
  View view(Kokkos::view_alloc(Kokkos::WithoutInitializing, label),
            static_cast<std::size_t>(extents)...);
  advise_pages(view);
  return view;
}

/// An uninitialised View for the kernels of `space`.
template <class View, class... Extents>
View allocate(const ExecutionSpace& space, const std::string& label, Extents... extents) {
  View view(Kokkos::view_alloc(space, Kokkos::WithoutInitializing, label),
            static_cast<std::size_t>(extents)...);
  advise_pages(view);
  return view;
}

/// Unlike Kokkos's copy without a space, it waits for `space` alone.
template <class To, class From>
void copy_and_wait(const ExecutionSpace& space, const To& to, const From& from) {
  Kokkos::deep_copy(space, to, from);
  fence(space);
}

template <class View, class... Extents>
View zeros(const ExecutionSpace& space, const std::string& label, Extents... extents) {
  auto view = allocate<View>(space, label, extents...);
  copy_and_wait(space, view, typename View::value_type{});
  return view;
}

/// The start of `buffer`, which is replaced by a longer one if it has fewer than `count` elements.
template <class T>
T* grown(const ExecutionSpace& space, Vector<T>& buffer, std::size_t count) {
  if (buffer.size() < count)
    buffer = allocate<Vector<T>>(space, "talus::core::buffer", count + count / 4);
  return buffer.data();
}

template <class T>
Vector<const T> copy_to_device(const ExecutionSpace& space, const std::string& label,
                               const std::vector<T>& values) {
  const auto device = allocate<Vector<T>>(space, label, values.size());
  copy_and_wait(space, device, HostVector<const T>(values.data(), values.size()));
  return device;
}

template <class T, class Value = std::remove_const_t<T>>
std::vector<Value> copy_to_host(const ExecutionSpace& space, const Vector<T>& device) {
  std::vector<Value> values(device.size());
  copy_and_wait(space, HostVector<Value>(values.data(), values.size()), device);
  return values;
}

/// A copy of a vector or a matrix in `Memory`, which by default is the backend's.
template <class Memory = MemorySpace, class View>
auto duplicate(const ExecutionSpace& space, const std::string& label, const View& view) {
  Kokkos::View<typename View::non_const_data_type, typename View::array_layout, Memory> copy(
      Kokkos::view_alloc(Kokkos::WithoutInitializing, label), view.layout());
  copy_and_wait(space, copy, view);
  return copy;
}

/// `view` itself if it lies in `Memory`, and otherwise a copy there.
template <class Memory, class View>
auto mirrored(const ExecutionSpace& space, const View& view) {
  if constexpr (std::is_same_v<Memory, typename View::memory_space>)
    return view;
  else
    return duplicate<Memory>(space, view.label(), view);
}

/// Of a host vector or matrix, end to end.
template <class View>
auto elements_of(const View& view) {
  return std::span(view.data(), view.size());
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
