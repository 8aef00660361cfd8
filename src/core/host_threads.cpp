#include "core/host_threads.hpp"

#include <Kokkos_Core.hpp>

#include <exception>
#include <vector>

namespace talus::detail {

using HostExecution = Kokkos::DefaultHostExecutionSpace;

int host_threads() {
  return HostExecution().concurrency();
}

void run_on_host(const char* label, int count, const std::function<void(int)>& task) {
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
  host.fence();
  for (const auto& failure : failures)
    if (failure)
      std::rethrow_exception(failure);
}

} // namespace talus::detail
