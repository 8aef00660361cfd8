#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

namespace talus::machine {

/// Hardware threads, by the operating system's numbers.
using CpuSet = std::bitset<4096>;

/// As in "0-3,8".
std::string to_ranges(const CpuSet& cpus);

using Distances = std::vector<std::vector<std::int64_t>>;

struct Domain {
  int id = 0; ///< the operating system's number
  int package = -1;
  CpuSet cpus;
  std::int64_t memory_bytes = 0;
};

struct Gpu {
  std::string name;
  std::string bus_id;
  int domain = -1; ///< an id
};

/// One node, as far as this process may use it.
struct Topology {
  /// False if HWLOC_XMLFILE or HWLOC_SYNTHETIC describes another machine.
  bool this_system = true;
  int packages = 0;
  std::vector<CpuSet> cores;   ///< neighbours next to each other
  std::vector<Domain> domains; ///< the NUMA nodes that have processors, by ascending id
  Distances distances;         ///< between elements of `domains`
  std::vector<Gpu> gpus;

  CpuSet cpus() const;
};

/// Looking for GPUs scans the PCI buses, which is slow.
enum class Devices : std::uint8_t { skip, find };

/// Asks hwloc. Throws an Error on this rank alone.
Topology discover_topology(Devices devices = Devices::skip);

} // namespace talus::machine
