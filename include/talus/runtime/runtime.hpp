#pragma once

#include <string>

namespace talus {

struct RuntimeOptions {
  /// Host threads of this rank. 0 takes OMP_NUM_THREADS, or else the rank's share of the cores.
  int threads = 0;
};

/// Starts MPI and Kokkos, unless the caller already has, and stops only what it started.
/// It must outlive every other Talus object.
class Runtime {
public:
  Runtime(int& argc, char**& argv, const RuntimeOptions& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Leaves MPI running while an exception unwinds, since the other ranks may never join.
  ~Runtime();

private:
  bool owns_mpi_ = false;
  bool owns_kokkos_ = false;
};

/// The release, and the backend it was built for.
std::string version();

} // namespace talus
