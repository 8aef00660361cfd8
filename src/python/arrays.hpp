#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <span>

namespace talus::python {

namespace nb = nanobind;

/// The elements of a NumPy array of exactly this type. They last as long as the array does.
template <class T>
std::span<const T> span_of(nb::handle object) {
  const auto array = nb::cast<nb::ndarray<const T, nb::c_contig, nb::device::cpu>>(object, false);
  return {array.data(), array.size()};
}

/// A NumPy array that shares the memory of a host View, and keeps it alive. It is read-only if the
/// View is.
template <class View>
nb::object to_numpy(const View& view) {
  auto* kept = new View(view);
  const nb::capsule owner(kept, [](void* own) noexcept { delete static_cast<View*>(own); });
  const std::array<std::size_t, 2> shape{view.extent(0), view.extent(1)};
  return nb::cast(nb::ndarray<nb::numpy, typename View::value_type>(
      view.data(), static_cast<std::size_t>(View::rank), shape.data(), owner));
}

} // namespace talus::python
