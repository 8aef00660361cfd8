#include "runtime/rank_layout.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/util/hash.hpp"
#include "machine/binding.hpp"
#include "machine/ring_order.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

namespace talus::runtime {
namespace {

machine::CpuSet cpus_of_all_threads() {
  std::vector<machine::CpuSet> sets(host_threads());
  run_on_host("talus::runtime::find_rank_layout", host_threads(),
              [&](int t) { sets[t] = machine::thread_cpus(); });
  return std::accumulate(sets.begin(), sets.end(), machine::CpuSet(), std::bit_or());
}

/// Ranks in containers or cgroups of their own may each see other domains, so they go by id.
int turn_of_domain(const Communicator& node, const machine::Topology& topology, int own) {
  const auto ids = node.allgather(topology.domains[own].id);
  std::vector<int> used;
  for (std::size_t domain = 0; domain < topology.domains.size(); ++domain)
    if (std::ranges::count(ids, topology.domains[domain].id) > 0)
      used.push_back(static_cast<int>(domain));
  const bool sees_all = used.size() == std::set(ids.begin(), ids.end()).size();
  if (node.sum(sees_all ? 0 : 1) > 0)
    return topology.domains[own].id;
  const auto ring = machine::shortest_ring(topology.distances, used);
  return static_cast<int>(std::ranges::find(ring, own) - ring.begin());
}

} // namespace

machine::Placement place_on_node(const Communicator& node, const machine::Topology& topology,
                                 const machine::CpuSet& own) {
  return machine::place_rank(topology, node.allgather(topology.this_system ? own : topology.cpus()),
                             node.rank());
}

// Ranks in cgroups of their own may each see other domains, so those travel by id.
int choose_gpu(const Communicator& node, const machine::Topology& topology, int domain,
               std::span<const machine::VisibleGpu> gpus) {
  std::string seen;
  for (const machine::VisibleGpu& gpu : gpus)
    seen += gpu.name + gpu.bus_id;
  const Communicator sharers = node.split(static_cast<int>(hash_text(seen) >> 33));
  std::vector<int> domains = sharers.allgather(topology.domains[domain].id);
  for (int& id : domains) {
    const auto found = std::ranges::find(topology.domains, id, &machine::Domain::id);
    id = found == topology.domains.end() ? 0 : static_cast<int>(found - topology.domains.begin());
  }
  std::vector<std::int64_t> chosen(sharers.size());
  if (sharers.is_root())
    std::ranges::copy(machine::assign_gpus(topology, gpus, domains), chosen.begin());
  sharers.sum_each(chosen);
  return static_cast<int>(chosen[sharers.rank()]);
}

RankLayout find_rank_layout(const Communicator& comm, const Communicator& node,
                            machine::Devices devices) {
  RankLayout layout;
  comm.agree([&] { layout.topology = machine::discover_topology(devices); });
  layout.usable = cpus_of_all_threads();
  const machine::Placement& placement = layout.placement =
      place_on_node(node, layout.topology, layout.usable);
  const std::int64_t nodes_before = comm.sum_before(node.is_root() ? 1 : 0);
  layout.ranks = comm.allgather(
      RankLocation{.node = static_cast<int>(node.sum(node.is_root() ? nodes_before : 0)),
                   .domain_id = layout.topology.domains[placement.domain].id,
                   .turn = turn_of_domain(node, layout.topology, placement.domain),
                   .cores = static_cast<int>(placement.cores.size()),
                   .threads = host_threads(),
                   .exclusive = placement.exclusive,
                   .spans_domains = placement.spans_domains});
  layout.ring.resize(comm.size());
  std::iota(layout.ring.begin(), layout.ring.end(), 0);
  std::ranges::sort(layout.ring, {}, [&](int rank) {
    return std::tuple(layout.ranks[rank].node, layout.ranks[rank].turn, rank);
  });
  return layout;
}

} // namespace talus::runtime
