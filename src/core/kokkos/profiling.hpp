#pragma once

#include <Kokkos_Core.hpp>

namespace talus {

/// Marks a phase for Kokkos Tools, and through them for Nsight and other profilers.
class ProfilingRegion {
public:
  /// Without a tool, it allocates nothing.
  explicit ProfilingRegion(const char* name) {
    if (active_)
      Kokkos::Profiling::pushRegion(name);
  }
  ProfilingRegion(const ProfilingRegion&) = delete;
  ProfilingRegion& operator=(const ProfilingRegion&) = delete;
  ~ProfilingRegion() {
    if (active_)
      Kokkos::Profiling::popRegion();
  }

private:
  bool active_ = Kokkos::Tools::profileLibraryLoaded();
};

} // namespace talus
