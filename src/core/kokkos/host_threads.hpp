#pragma once

#include <cstdint>
#include <functional>

namespace talus {

/// The size of Kokkos's host thread pool.
int host_threads();

/// Whether a simple pass over so many `elements` outlasts waking all host threads and waiting for
/// them, which takes longer the more there are.
inline bool worth_threads(std::int64_t elements) {
  constexpr std::int64_t least_share = 4096;
  return elements >= least_share * host_threads();
}

/// Runs `task(0)` .. `task(count - 1)` on the host threads, each thread taking a consecutive
/// share, and waits. Rethrows the exception of the lowest task that threw.
void run_on_host(const char* label, int count, const std::function<void(int)>& task);

/// `run_on_host`, unless there is one worker: then the tasks run outside any parallel region,
/// and may launch kernels.
inline void run_on_workers(const char* label, int workers, int count,
                           const std::function<void(int)>& task) {
  if (workers > 1)
    run_on_host(label, count, task);
  else
    for (int i = 0; i < count; ++i)
      task(i);
}

} // namespace talus
