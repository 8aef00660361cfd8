#pragma once

#include <Kokkos_Core.hpp>

// Everything that differs between Kokkos 3.4, 4 and 5.
namespace talus {

/// Host memory that a GPU can copy to and from while it computes, and that its kernels can write.
#if defined(KOKKOS_HAS_SHARED_HOST_PINNED_SPACE)
using PinnedSpace = Kokkos::SharedHostPinnedSpace;
#elif defined(KOKKOS_ENABLE_CUDA)
using PinnedSpace = Kokkos::CudaHostPinnedSpace;
#else
using PinnedSpace = Kokkos::HostSpace;
#endif

template <class T>
using PinnedVector = Kokkos::View<T*, PinnedSpace>;

/// Starts Kokkos without its warnings, which every rank would print. A negative `device` leaves the
/// choice to Kokkos.
inline void initialize_kokkos(int threads, int device) {
#if KOKKOS_VERSION >= 30700
  Kokkos::InitializationSettings settings;
  if (device >= 0)
    settings.set_device_id(device);
  Kokkos::initialize(settings.set_num_threads(threads).set_disable_warnings(true));
#else
  Kokkos::InitArguments arguments;
  arguments.num_threads = threads;
  arguments.device_id = device;
  arguments.disable_warnings = true;
  Kokkos::initialize(arguments);
#endif
}

/// Waits for `space`, in a way that Kokkos Tools see.
template <class Space>
void fence(const Space& space) {
  static const std::string label = "talus::fence";
#if KOKKOS_VERSION >= 30500
  space.fence(label);
#else
  std::uint64_t event = 0;
  Kokkos::Tools::beginFence(label, 0, &event);
  space.fence();
  Kokkos::Tools::endFence(event);
#endif
}

/// On a GPU, a further queue beside `space`. Otherwise, and in Kokkos 3, `space` itself.
template <class Space>
Space side_queue(const Space& space) {
#if KOKKOS_VERSION >= 40000
  if constexpr (!std::is_same_v<typename Space::memory_space, Kokkos::HostSpace>)
    return Kokkos::Experimental::partition_space(space, std::vector{1})[0];
#endif
  return space;
}

/// Calls `kernel(space)`, or `kernel()` where KokkosKernels takes no execution space yet.
template <class Space, class Kernel>
void call_kernels([[maybe_unused]] const Space& space, Kernel kernel) {
#if KOKKOS_VERSION >= 40100
  kernel(space);
#else
  kernel();
#endif
}

} // namespace talus
