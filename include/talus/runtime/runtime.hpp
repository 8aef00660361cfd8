#pragma once

#include <string>
#include <vector>

namespace talus {

struct RuntimeOptions {
  /// Host threads of this rank. 0 takes OMP_NUM_THREADS, or else the rank's share of the cores.
  int threads = 0;
  /// Whether to pin the threads to that share, and to keep memory in its NUMA domain.
  bool bind = true;
};

/// Starts MPI and Kokkos, unless the caller already has, and stops only what it started.
/// If it starts Kokkos, it also places the rank on its node, and gives it the nearest free GPU.
/// It must outlive every other Talus object.
class Runtime {
public:
  explicit Runtime(const RuntimeOptions& options = {});
  /// The same. MPI libraries no longer need the arguments of the program.
  Runtime(int& argc, char**& argv, const RuntimeOptions& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Leaves MPI running while an exception unwinds, since the other ranks may never join.
  ~Runtime();

  /// What the system would not allow on this rank, such as pinning. None of it is an error.
  const std::vector<std::string>& notes() const { return notes_; }

private:
  std::vector<std::string> notes_;
  bool owns_mpi_ = false;
  bool owns_kokkos_ = false;
};

/// Starts MPI as a Runtime would, for a program whose ranks have something to settle before they
/// take their GPUs. It is then for the caller to call MPI_Finalize. False if MPI was running.
bool start_mpi();

/// The release, with its backend, Kokkos, BLAS and MPI.
std::string version();

} // namespace talus
