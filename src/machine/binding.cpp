#include "machine/binding.hpp"

#include <numaif.h>
#include <sched.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <array>
#include <cerrno>
#include <climits>

namespace talus::machine {
namespace {

using AffinityMask = std::array<cpu_set_t, CpuSet().size() / CPU_SETSIZE>;

std::error_code outcome(long status) {
  return status == 0 ? std::error_code() : std::error_code(errno, std::generic_category());
}

struct NodeMask {
  static constexpr std::size_t word_bits = sizeof(unsigned long) * CHAR_BIT;
  std::vector<unsigned long> words;

  explicit NodeMask(std::size_t id) : words(id / word_bits + 2) { // the kernel drops the last bit
    words[id / word_bits] = 1UL << (id % word_bits);
  }
  std::size_t bits() const { return words.size() * word_bits; }
};

} // namespace

CpuSet thread_cpus() {
  CpuSet cpus;
  AffinityMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) == 0)
    for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu)
      cpus[cpu] = CPU_ISSET_S(cpu, sizeof mask, mask.data()) != 0;
  return cpus;
}

CpuSet launcher_cpus() {
  CpuSet cpus = thread_cpus();
#ifdef _OPENMP
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids)
      cpus[id % cpus.size()] = true;
  }
#endif
  return cpus;
}

bool openmp_pins_threads() {
#ifdef _OPENMP
  return omp_get_proc_bind() != omp_proc_bind_false;
#else
  return false;
#endif
}

std::error_code bind_thread(const CpuSet& cpus) {
  AffinityMask mask{};
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu)
    if (cpus[cpu])
      CPU_SET_S(cpu, sizeof mask, mask.data());
  return outcome(sched_setaffinity(0, sizeof mask, mask.data()));
}

std::error_code prefer_domain(int id) {
  int policy = MPOL_DEFAULT;
  if (const auto error = outcome(get_mempolicy(&policy, nullptr, 0, nullptr, 0));
      error || policy != MPOL_DEFAULT)
    return error;
  const NodeMask mask(id);
  return outcome(set_mempolicy(MPOL_PREFERRED, mask.words.data(), mask.bits()));
}

} // namespace talus::machine
