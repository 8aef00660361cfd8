#pragma once

#include <Kokkos_Core.hpp>

// Everything that differs between Kokkos 3.4, 4 and 5.
namespace talus::detail {

/// Starts Kokkos without its warnings, which every rank would print.
inline void initialize_kokkos(int threads) {
#if KOKKOS_VERSION >= 30700
  Kokkos::initialize(
      Kokkos::InitializationSettings().set_num_threads(threads).set_disable_warnings(true));
#else
  Kokkos::InitArguments arguments;
  arguments.num_threads = threads;
  arguments.disable_warnings = true;
  Kokkos::initialize(arguments);
#endif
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

} // namespace talus::detail
