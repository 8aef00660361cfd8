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

} // namespace talus::detail
