#pragma once

#include <mpi.h>

#include <string>
#include <vector>

namespace talus {

struct RuntimeOptions {
  /// Host threads of this rank. 0 takes OMP_NUM_THREADS, or else the rank's share of the cores.
  int threads = 0;
  /// Whether to pin the threads to that share, and to keep memory in its NUMA domain.
  bool bind = true;
  /// What `Context::timeout_seconds` is by default. It also covers the start and the end of MPI.
  double timeout_seconds = 600;
};

/// Starts MPI and Kokkos, unless the caller already has, and stops only what it started.
/// If it starts Kokkos, it also places the rank on its node, and gives it the nearest free GPU.
/// It must outlive every other Talus object.
class Runtime {
public:
  explicit Runtime(const RuntimeOptions& options = {});
  /// The same. MPI libraries no longer need the arguments of the program.
  Runtime(int& argc, char**& argv, const RuntimeOptions& options = {});
  /// The same, but only the ranks of `communicator` take part, and share their nodes among them.
  /// MPI_COMM_SELF neither needs MPI nor starts it.
  Runtime(MPI_Comm communicator, const RuntimeOptions& options);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Leaves MPI running while an exception unwinds, since the other ranks may never join.
  ~Runtime();

  /// What the system would not allow on this rank, such as pinning. None of it is an error.
  const std::vector<std::string>& notes() const { return notes_; }

private:
  std::vector<std::string> notes_;
  double outer_timeout_seconds_ = 0;
  bool owns_mpi_ = false;
  bool owns_kokkos_ = false;
};

/// Starts MPI as a Runtime would, for a program whose ranks have something to settle before they
/// take their GPUs. It is then for the caller to stop it. False if MPI was running.
bool start_mpi();
/// The same, with the timeout of `options`, which then holds until `stop_mpi` has returned.
bool start_mpi(const RuntimeOptions& options);
/// MPI_Finalize, under that timeout.
void stop_mpi();

/// The release, with its backend, its libraries, and the instruction set of its CPU kernels.
std::string version();

} // namespace talus
