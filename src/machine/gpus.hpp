#pragma once

#include "machine/topology.hpp"

#include <talus/core/views.hpp>

#include <functional>
#include <span>

namespace talus::machine {

/// A GPU that the driver lets this process use.
struct VisibleGpu {
  std::string name;
  std::string bus_id; ///< as in `Gpu`, or empty if the driver does not tell
  int capability = 0; ///< 90 for NVIDIA's compute capability 9.0
  int number = 0;     ///< among the devices that Kokkos counts
};

/// In the driver's order. Empty on a host backend. Under SYCL, they are those of one platform.
/// Throws an Error, on this rank alone, if the backend needs a device and finds none, or not the
/// one that the environment names.
std::vector<VisibleGpu> visible_gpus();

/// Throws an Error unless the values of KOKKOS_VISIBLE_DEVICES and KOKKOS_DEVICE_ID, which may be
/// null, choose among so many `devices`. Kokkos 4 would crash.
void check_device_choice(int devices, const char* visible, const char* id);

/// A note if `space` is a CPU device that the user has not asked for, and otherwise nothing.
std::string unasked_cpu_device(const ExecutionSpace& space);

/// Calls `poll` at least once, and until the work that `space` has been given has ended or failed.
void poll_while_busy(const ExecutionSpace& space, const std::function<void()>& poll);

/// Makes the device of `space` that of the calling thread, to which a vendor's calls then go.
void make_current(const ExecutionSpace& space);

/// The capability that the kernels were compiled for, or 0 if that is not known.
int compiled_capability();

/// Throws an Error if kernels for `compiled` cannot run on `gpu`. Returns a note if they can but
/// were made for an older one, and otherwise nothing.
std::string check_capability(const VisibleGpu& gpu, int compiled);

/// The element of `gpus` for each of the ranks that share them, given those ranks' elements of
/// `topology.domains`. No GPU gets a second rank while another has none, and within that rule the
/// nearest pairs go first.
std::vector<int> assign_gpus(const Topology& topology, std::span<const VisibleGpu> gpus,
                             std::span<const int> domains);

} // namespace talus::machine
