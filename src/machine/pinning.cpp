#include "machine/pinning.hpp"

#include "core/kokkos/host_threads.hpp"
#include "machine/binding.hpp"

#include <thread>
#include <tuple>

namespace talus::machine {
namespace {

/// For each host thread. Empty unless they are pinned.
std::vector<CpuSet>& planned_cpus() {
  static std::vector<CpuSet> cpus;
  return cpus;
}

thread_local bool is_pinned = false;

std::error_code pin(int thread) {
  is_pinned = true;
  return bind_thread(planned_cpus()[thread]);
}

} // namespace

std::error_code pin_threads(const Placement& placement) {
  const int threads = host_threads();
  planned_cpus().assign(threads, placement.cpus());
  std::vector<std::error_code> errors(threads);
  run_on_host("talus::machine::pin", threads, [&, main = std::this_thread::get_id()](int thread) {
    if (threads == std::ssize(placement.cores) && std::this_thread::get_id() != main)
      planned_cpus()[thread] = placement.cores[thread];
    errors[thread] = pin(thread);
  });
  return errors[0];
}

void pin_new_threads() {
  if (planned_cpus().size() > 2) // a team of one ends no thread
    run_on_host("talus::machine::pin", host_threads(), [](int thread) {
      if (!is_pinned)
        std::ignore = pin(thread);
    });
}

} // namespace talus::machine
