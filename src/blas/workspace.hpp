#pragma once

#include "core/kokkos/allocate.hpp"

namespace talus::blas {

/// Room for `count` values in the backend's memory, for the launches of one product. All products
/// share it, since an allocation would make a GPU wait.
template <class T>
T* workspace(const ExecutionSpace& space, std::size_t count) {
  struct Shared {
    ExecutionSpace user;
    Vector<T> values = {};
  };
  static Shared* const shared = [&] {
    auto* made = new Shared{space};
    Kokkos::push_finalize_hook([made] { delete made; });
    return made;
  }();
  using Kokkos::Tools::Experimental::device_id;
  if (device_id(shared->user) != device_id(space) || shared->values.size() < count)
    fence(std::exchange(shared->user, space));
  return grown(space, shared->values, count);
}

} // namespace talus::blas
