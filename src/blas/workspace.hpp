#pragma once

#include "core/kokkos/allocate.hpp"

#include <map>

namespace talus::blas {

/// Room for `count` values in the backend's memory, for the launches of one product. All products
/// on a queue share it, since an allocation would make a GPU wait.
template <class T>
T* workspace(const ExecutionSpace& space, std::size_t count) {
  static auto* const by_queue = [] {
    auto* made = new std::map<std::uint32_t, Vector<T>>;
    Kokkos::push_finalize_hook([made] { delete made; });
    return made;
  }();
  Vector<T>& values = (*by_queue)[Kokkos::Tools::Experimental::device_id(space)];
  if (values.size() < count)
    fence(space);
  return grown(space, values, count);
}

} // namespace talus::blas
