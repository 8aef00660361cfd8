#include "machine/topology.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <tuple>

namespace talus::machine {
namespace {

CpuSet to_set(hwloc_const_cpuset_t bitmap) {
  CpuSet cpus;
  for (unsigned cpu = 0; cpu < cpus.size(); ++cpu)
    cpus[cpu] = hwloc_bitmap_isset(bitmap, cpu) != 0;
  return cpus;
}

std::vector<hwloc_obj_t> objects(hwloc_topology_t machine, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> found;
  for (hwloc_obj_t next = nullptr;
       (next = hwloc_get_next_obj_by_type(machine, type, next)) != nullptr;)
    found.push_back(next);
  return found;
}

int package_of(hwloc_topology_t machine, hwloc_obj_t node) {
  for (hwloc_obj_t package : objects(machine, HWLOC_OBJ_PACKAGE))
    if (hwloc_bitmap_intersects(package->cpuset, node->cpuset) != 0)
      return static_cast<int>(package->logical_index);
  return -1;
}

/// The NUMA nodes that have processors, by ascending id. hwloc also gives a node without any, such
/// as HBM, CXL or a GPU's memory, the processors that are near it. So a processor counts for the
/// node with the fewest, and among equals for ordinary memory, which is numbered first.
std::vector<hwloc_obj_t> nodes_with_processors(hwloc_topology_t machine) {
  auto nodes = objects(machine, HWLOC_OBJ_NUMANODE);
  std::ranges::sort(nodes, {}, [](hwloc_obj_t node) {
    const bool special = node->subtype != nullptr && std::string_view(node->subtype) != "DRAM";
    return std::tuple(special, hwloc_bitmap_weight(node->complete_cpuset), node->os_index);
  });
  std::vector<hwloc_obj_t> homes;
  CpuSet taken;
  for (hwloc_obj_t node : nodes)
    if (const CpuSet cpus = to_set(node->complete_cpuset); cpus.any() && (cpus & taken).none()) {
      homes.push_back(node);
      taken |= cpus;
    }
  if (homes.empty()) // a cgroup may allow only memory that is far from its processors
    homes.push_back(nodes.front());
  std::ranges::sort(homes, {}, &hwloc_obj::os_index);
  return homes;
}

/// The firmware's latencies; where it gives none, a guess from the packages in the same units.
Distances distances_of(hwloc_topology_t machine, const std::vector<hwloc_obj_t>& nodes) {
  unsigned count = 1;
  hwloc_distances_s* measured = nullptr;
  hwloc_distances_get_by_type(machine, HWLOC_OBJ_NUMANODE, &count, &measured,
                              HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
  Distances distances(nodes.size(), std::vector<std::int64_t>(nodes.size(), 10));
  for (std::size_t a = 0; a < nodes.size(); ++a)
    for (std::size_t b = 0; b < nodes.size(); ++b) {
      hwloc_uint64_t there = 0;
      hwloc_uint64_t back = 0;
      if (measured != nullptr &&
          hwloc_distances_obj_pair_values(measured, nodes[a], nodes[b], &there, &back) == 0)
        distances[a][b] = static_cast<std::int64_t>(there);
      else if (a != b)
        distances[a][b] = package_of(machine, nodes[a]) == package_of(machine, nodes[b]) ? 12 : 20;
    }
  if (measured != nullptr)
    hwloc_distances_release(machine, measured);
  return distances;
}

std::vector<Gpu> gpus_of(hwloc_topology_t machine, const std::vector<hwloc_obj_t>& nodes) {
  constexpr unsigned display_class = 0x03;
  constexpr unsigned accelerator_class = 0x12;
  std::vector<Gpu> gpus;
  for (hwloc_obj_t device : objects(machine, HWLOC_OBJ_PCI_DEVICE)) {
    const auto& pci = device->attr->pcidev;
    const char* vendor = nullptr; // other displays are a server's console
    for (const auto& [id, name] :
         {std::pair{0x10de, "NVIDIA"}, std::pair{0x1002, "AMD"}, std::pair{0x8086, "Intel"}})
      vendor = pci.vendor_id == id ? name : vendor;
    const unsigned kind = pci.class_id >> 8;
    if (vendor == nullptr || (kind != display_class && kind != accelerator_class))
      continue;
    const char* model = hwloc_obj_get_info_by_name(device, "PCIDevice");
    const hwloc_const_nodeset_t near = hwloc_get_non_io_ancestor_obj(machine, device)->nodeset;
    const auto home = std::ranges::find_if(
        nodes, [&](hwloc_obj_t node) { return hwloc_bitmap_isset(near, node->os_index) != 0; });
    gpus.push_back({fmt::format("{} {}", vendor, model != nullptr ? model : "GPU"),
                    fmt::format("{:04x}:{:02x}:{:02x}.{}", pci.domain, pci.bus, pci.dev, pci.func),
                    home == nodes.end() ? -1 : static_cast<int>((*home)->os_index)});
  }
  return gpus;
}

/// hwloc would silently fall back to the real machine.
void apply_pretence(hwloc_topology_t machine) {
  const char* file = std::getenv("HWLOC_XMLFILE");
  const char* shape = std::getenv("HWLOC_SYNTHETIC");
  if (file != nullptr && *file != 0 && hwloc_topology_set_xml(machine, file) != 0)
    throw Error(fmt::format("{}: HWLOC_XMLFILE names no readable topology", file));
  if (shape != nullptr && *shape != 0 && hwloc_topology_set_synthetic(machine, shape) != 0)
    throw Error(fmt::format("HWLOC_SYNTHETIC is not a valid description: '{}'", shape));
}

} // namespace

std::string to_ranges(const CpuSet& cpus) {
  std::string text;
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (!cpus[cpu])
      continue;
    const std::size_t first = cpu;
    while (cpu + 1 < cpus.size() && cpus[cpu + 1])
      ++cpu;
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (cpu > first)
      text += fmt::format("-{}", cpu);
  }
  return text;
}

CpuSet Topology::cpus() const {
  CpuSet all;
  for (const CpuSet& core : cores)
    all |= core;
  return all;
}

Topology discover_topology(Devices devices) {
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0)
    throw Error("hwloc cannot start");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(machine,
                                                                          hwloc_topology_destroy);
  apply_pretence(machine);
  if (devices == Devices::find)
    hwloc_topology_set_io_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (hwloc_topology_load(machine) != 0)
    throw Error("hwloc cannot describe the machine; check HWLOC_XMLFILE, if it is set");

  Topology topology;
  topology.this_system = hwloc_topology_is_thissystem(machine) != 0;
  topology.packages = static_cast<int>(objects(machine, HWLOC_OBJ_PACKAGE).size());
  auto cores = objects(machine, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core : cores.empty() ? objects(machine, HWLOC_OBJ_PU) : cores)
    if (const CpuSet cpus = to_set(core->cpuset); cpus.any())
      topology.cores.push_back(cpus);
  const auto nodes = nodes_with_processors(machine);
  for (hwloc_obj_t node : nodes)
    topology.domains.push_back({static_cast<int>(node->os_index), package_of(machine, node),
                                to_set(node->cpuset),
                                static_cast<std::int64_t>(node->attr->numanode.local_memory)});
  topology.distances = distances_of(machine, nodes);
  topology.gpus = gpus_of(machine, nodes);
  return topology;
}

} // namespace talus::machine
