#include "cli/json.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/allocate.hpp"
#include "machine/ring_order.hpp"
#include "runtime/rank_layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace talus::app {
namespace {

using Ids = std::vector<int>;

std::array<Ids, 2> both_ways(const Ids& ring) {
  Ids backward = ring;
  std::reverse(backward.begin() + (ring.empty() ? 0 : 1), backward.end());
  return {ring, backward};
}

/// Through the domains that have cores.
Ids domain_ring(const machine::Topology& topology) {
  Ids members;
  for (int domain = 0; domain < std::ssize(topology.domains); ++domain)
    if (topology.domains[domain].cpus.any())
      members.push_back(domain);
  Ids ring = machine::shortest_ring(topology.distances, members);
  for (int& domain : ring)
    domain = topology.domains[domain].id;
  return ring;
}

std::vector<std::string> warnings_about(const runtime::RankLayout& layout) {
  std::map<std::string, Ids> ranks_with;
  int cores_used = 0;
  for (int rank = 0; rank < std::ssize(layout.ranks); ++rank) {
    const runtime::RankLocation& location = layout.ranks[rank];
    if (!location.exclusive)
      ranks_with["share cores with other ranks; start fewer ranks"].push_back(rank);
    if (location.threads > location.cores)
      ranks_with["have more threads than cores; lower --threads, or bind them to more cores"]
          .push_back(rank);
    if (location.spans_domains)
      ranks_with["span several NUMA domains; start a rank for each domain"].push_back(rank);
    cores_used += location.node == 0 ? std::min(location.threads, location.cores) : 0;
  }
  std::vector<std::string> warnings;
  warnings.reserve(ranks_with.size() + 1);
  for (const auto& [fault, ranks] : ranks_with)
    warnings.push_back(fmt::format("ranks {} {}", fmt::join(ranks, ","), fault));
  if (host_backend && layout.topology.this_system && cores_used < std::ssize(layout.topology.cores))
    warnings.push_back(
        fmt::format("only {} of the first node's {} cores are used; check the launcher's binding",
                    cores_used, layout.topology.cores.size()));
  return warnings;
}

Json describe(const runtime::RankLayout& layout, const comm::PerRank<std::string>& cpus) {
  const machine::Topology& topology = layout.topology;
  Json facts{{"packages", topology.packages},
             {"domains", topology.domains.size()},
             {"cores", topology.cores.size()},
             {"distances", topology.distances},
             {"rings", both_ways(domain_ring(topology))},
             {"rank_rings", both_ways(layout.ring)},
             {"gpus", Json::array()},
             {"warnings", warnings_about(layout)}};
  for (const machine::Domain& domain : topology.domains)
    facts["domain_list"].push_back({{"id", domain.id},
                                    {"package", domain.package},
                                    {"cpus", machine::to_ranges(domain.cpus)},
                                    {"memory_bytes", domain.memory_bytes}});
  for (const machine::Gpu& gpu : topology.gpus)
    facts["gpus"].push_back({{"name", gpu.name}, {"bus_id", gpu.bus_id}, {"domain", gpu.domain}});
  for (std::size_t rank = 0; rank < layout.ranks.size(); ++rank) {
    const runtime::RankLocation& location = layout.ranks[rank];
    facts["ranks"].push_back({{"node", location.node},
                              {"domain", location.domain_id},
                              {"threads", location.threads},
                              {"cpus", cpus[rank][0]}});
  }
  return facts;
}

std::string to_text(const runtime::RankLayout& layout, const comm::PerRank<std::string>& cpus) {
  const machine::Topology& topology = layout.topology;
  std::string text =
      fmt::format("Rank 0's node{}: packages {}, NUMA domains {}, cores {}, GPUs {}\n\ndomain  "
                  "package  memory     cpus              distances\n",
                  topology.this_system ? "" : " (pretended)", topology.packages,
                  topology.domains.size(), topology.cores.size(), topology.gpus.size());
  for (std::size_t i = 0; i < topology.domains.size(); ++i) {
    const machine::Domain& domain = topology.domains[i];
    text += fmt::format("{:<8}{:<9}{:<11}{:<17} {}\n", domain.id,
                        domain.package < 0 ? "-" : std::to_string(domain.package),
                        fmt::format("{:.1f} GB", static_cast<double>(domain.memory_bytes) / 1e9),
                        machine::to_ranges(domain.cpus), fmt::join(topology.distances[i], " "));
  }
  for (const machine::Gpu& gpu : topology.gpus)
    text += fmt::format("{} at {}, near domain {}\n", gpu.name, gpu.bus_id, gpu.domain);
  text += "\nrank  node  domain  threads  cpus\n";
  for (std::size_t rank = 0; rank < layout.ranks.size(); ++rank) {
    const runtime::RankLocation& location = layout.ranks[rank];
    text += fmt::format("{:<6}{:<6}{:<8}{:<9}{}\n", rank, location.node, location.domain_id,
                        location.threads, cpus[rank][0]);
  }
  text += fmt::format("\nRing of domains, both ways: {}\nRing of ranks, both ways:   {}\n",
                      fmt::join(domain_ring(topology), " "), fmt::join(layout.ring, " "));
  for (const std::string& warning : warnings_about(layout))
    text += fmt::format("warning: {}\n", warning);
  return text;
}

void show_topology(const Context& context, bool json) {
  const Communicator& comm = communicator_of(context);
  const runtime::RankLayout layout =
      runtime::find_rank_layout(comm, comm.node(), machine::Devices::find);
  comm::PerRank<std::string> cpus(comm.size());
  cpus[0] = {machine::to_ranges(layout.placement.cpus())};
  cpus = comm::exchange(comm, std::move(cpus));
  std::string text;
  if (comm.is_root())
    text = json ? json_line(describe(layout, cpus)) : to_text(layout, cpus);
  print(context, text);
}

} // namespace

void add_topo(Command& parent) {
  auto [table, json] = parent.add_command(
      "topo", "Show the machine, the ranks' places and the rings", show_topology);
  table.add("json", json.get(), "Print one JSON object").as(Option::Kind::flag);
}

} // namespace talus::app
