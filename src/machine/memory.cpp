#include "machine/memory.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace talus::machine {

std::optional<std::int64_t> cgroup_memory_limit(const std::filesystem::path& root) {
  std::optional<std::int64_t> lowest;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool unified = controllers.empty(); // version 2
    if (!unified && controllers != "memory")
      continue;
    // A container may see its own group as the top, so missing folders are passed over.
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    for (const std::filesystem::path& part : std::filesystem::path(path)) {
      folder /= part.relative_path();
      std::int64_t limit = 0;
      if (std::ifstream(folder / (unified ? "memory.max" : "memory.limit_in_bytes")) >> limit)
        lowest = std::min(limit, lowest.value_or(limit));
    }
  }
  return lowest;
}

namespace {

std::int64_t physical_memory() {
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

} // namespace

std::int64_t usable_memory() {
  static const std::int64_t usable =
      std::min(physical_memory(), cgroup_memory_limit().value_or(physical_memory()));
  return usable;
}

void require_memory(double bytes, std::string_view things, std::string_view remedy, int ranks) {
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
                      bytes > static_cast<double>(limit.rlim_cur))
    throw Error(
        fmt::format("{} need {:.2f} GB, and `ulimit -v` allows {:.2f} GB; raise that, or {}",
                    things, bytes / 1e9, static_cast<double>(limit.rlim_cur) / 1e9, remedy));
  bytes *= ranks;
  const std::int64_t usable = usable_memory();
  if (bytes <= static_cast<double>(usable))
    return;
  const double gigabytes = static_cast<double>(usable) / 1e9;
  const std::string limit =
      usable == physical_memory()
          ? fmt::format("on a node that has {:.2f} GB;", gigabytes)
          : fmt::format(
                "on a node, where the job's cgroup allows {:.2f} GB; ask for more memory, as "
                "with sbatch --mem, or",
                gigabytes);
  throw Error(fmt::format("{} need {:.2f} GB {} {}", things, bytes / 1e9, limit, remedy));
}

} // namespace talus::machine
