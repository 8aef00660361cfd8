#pragma once

#include "comm/communicator.hpp"

#include <vector>

// MPI's User-Level Failure Mitigation, with which a job outlives a rank.
namespace talus::comm {

/// Whether Talus was built with an MPI that has it, and the job was started with it.
bool has_fault_tolerance();

/// Ends the process on any error. With fault tolerance it names the cause, by terminating with a
/// PeerTimeout, as a watchdog does.
MPI_Errhandler fatal_handler();

/// Lets receives from any source go on after a death. On this rank alone.
void acknowledge_deaths(MPI_Comm comm);

struct Survivors {
  MPI_Comm handle; ///< for the caller to free
  std::vector<int> dead;
};

// These need fault tolerance, and are collective over the living ranks.

/// Sleeps while rank 0 is busy. Throws a PeerTimeout if that is dead, or has stopped.
Survivors find_survivors(const Communicator& tolerant);
/// A barrier of the whole job, after which a rank may exit without troubling another.
void meet_survivors();

} // namespace talus::comm
