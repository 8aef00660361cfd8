#pragma once

#include "machine/placement.hpp"

#include <system_error>

// Keeps Kokkos's host threads on a rank's cores, though OpenMP may end threads and make new ones.
namespace talus::machine {

/// With a thread for each core, each gets its own. Fewer move freely within the cores, since other
/// programs may be there too. So does the main thread, because new threads inherit its cores; the
/// system keeps it on the one that is left.
std::error_code pin_threads(const Placement& placement);

/// Pins any threads that are new since `pin_threads`. Call it after code that may have opened a
/// smaller team, as a BLAS does: GNU OpenMP then ends the other threads.
void pin_new_threads();

} // namespace talus::machine
