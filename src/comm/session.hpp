#pragma once

#include <string>

namespace talus::comm {

/// The library and its version. MPI need not be running.
std::string mpi_name();

bool mpi_running();

/// Whether MPI says that it takes pointers to a GPU's memory. It must be running.
bool mpi_takes_device_memory();

/// Starts MPI unless it is running. Returns whether it did.
bool start_mpi();

/// Returns only when all ranks have come this far.
void stop_mpi();

} // namespace talus::comm
