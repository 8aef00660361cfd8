#include "machine/resources.hpp"

#include <sched.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <array>
#include <vector>

namespace talus::detail {

CpuSet allowed_cpus() {
  CpuSet cpus;
#ifdef _OPENMP
  // With OMP_PROC_BIND, this thread is already pinned to the first place; the places tell the rest.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids)
      cpus[id % cpus.size()] = true;
  }
#endif
  std::array<cpu_set_t, CpuSet().size() / CPU_SETSIZE> mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) == 0)
    for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu)
      if (CPU_ISSET_S(cpu, sizeof mask, mask.data()))
        cpus[cpu] = true;
  return cpus;
}

int fair_thread_count(const CpuSet& own, std::span<const CpuSet> node) {
  double threads = 1e-6; // so that three thirds make one
  for (std::size_t cpu = 0; cpu < own.size(); ++cpu)
    if (own[cpu])
      threads += 1.0 / static_cast<double>(
                           std::ranges::count_if(node, [&](const CpuSet& s) { return s[cpu]; }));
  return std::max(1, static_cast<int>(threads));
}

std::int64_t physical_memory() {
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

} // namespace talus::detail
