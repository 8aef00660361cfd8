#pragma once

#include "machine/topology.hpp"

#include <system_error>

// Threads and memory on the real machine. A container may forbid any change, so failures are
// returned, and nothing depends on success.
namespace talus::machine {

/// The processors that the calling thread may use.
CpuSet thread_cpus();

/// The processors that the launcher gave this process, even if OpenMP has pinned this thread.
CpuSet launcher_cpus();

/// Whether the user has told OpenMP how to pin its threads.
bool openmp_pins_threads();

std::error_code bind_thread(const CpuSet& cpus);

/// Has the pages that the calling thread touches from now on come from the domain with this id,
/// while it has room. A policy that the user set, as with numactl, stays.
std::error_code prefer_domain(int id);

} // namespace talus::machine
