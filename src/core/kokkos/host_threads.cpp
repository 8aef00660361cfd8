#include "core/kokkos/host_threads.hpp"

#include "core/kokkos/kokkos_compat.hpp"

#include <exception>
#include <vector>

namespace talus {

using HostExecution = Kokkos::DefaultHostExecutionSpace;

// Tasks ask too, and Kokkos 5 allows no new instance inside a parallel region.
int host_threads() {
  static const int threads = HostExecution().concurrency();
  return threads;
}

void run_on_host(const char* label, int count, const std::function<void(int)>& task) {
  if (count == 1) { // which is not worth waking the others
    task(0);
    return;
  }
  std::vector<std::exception_ptr> failures(count);
  const HostExecution host;
  const auto policy = Kokkos::RangePolicy<HostExecution>(host, 0, count).set_chunk_size(1);
  Kokkos::parallel_for(label, policy, [&](int i) {
    try {
      task(i);
    } catch (...) {
      failures[i] = std::current_exception();
    }
  });
  fence(host);
  for (const auto& failure : failures)
    if (failure)
      std::rethrow_exception(failure);
}

} // namespace talus
