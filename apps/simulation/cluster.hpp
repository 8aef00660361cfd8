#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

// A cluster in SimGrid. All ranks are coroutines of this process, and only messages and `compute`
// take simulated time.
namespace talus::simulation {

/// Each node has one rank, and a full-duplex link to a switch that is never the limit.
struct Cluster {
  int nodes;
  double link_seconds;     ///< a message crosses two links
  double bytes_per_second; ///< in each direction
  double message_seconds;  ///< what a send costs its sender, and a short receive its receiver
  std::string collectives; ///< SimGrid's name of the algorithm of MPI_Allreduce
};

/// Runs `program` on each rank, with MPI started. Once in a process.
void run_on(const Cluster& cluster, const std::function<void()>& program);

/// The simulated time, in seconds.
double now();

/// Takes so long, and calls no MPI meanwhile.
void compute(double seconds);

/// Starts `work` on all ranks at the same moment, and returns how long the last one took.
double time_together(const std::function<void()>& work);

/// Takes no real memory, and is never freed. Its contents mean nothing, and do not travel.
std::span<std::byte> scratch_memory(std::size_t bytes);

} // namespace talus::simulation
