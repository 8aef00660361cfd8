#include "machine/placement.hpp"

#include "core/util/range.hpp"

#include <algorithm>

namespace talus::machine {
namespace {

std::vector<CpuSet> cores_within(const Topology& topology, const CpuSet& cpus) {
  std::vector<CpuSet> cores;
  for (const CpuSet& core : topology.cores)
    if ((core & cpus).any())
      cores.push_back(core & cpus);
  return cores;
}

} // namespace

CpuSet Placement::cpus() const {
  CpuSet all;
  for (const CpuSet& core : cores)
    all |= core;
  return all;
}

Placement place_rank(const Topology& topology, std::span<const CpuSet> allowed, int rank) {
  const CpuSet& own = allowed[rank];
  CpuSet left = own;
  for (const CpuSet& other : allowed)
    if (other != own && std::pair(other.count(), other.to_string()) <
                            std::pair(own.count(), own.to_string())) // the narrower set goes first
      left &= ~other;
  Placement placement;
  placement.exclusive = left.any();
  auto cores = cores_within(topology, left.any() ? left : own);
  if (cores.empty())
    cores.push_back(own);

  const auto sharers = std::ranges::count(allowed, own);
  const auto position = std::ranges::count(allowed.first(rank), own);
  placement.exclusive = placement.exclusive && sharers <= std::ssize(cores);
  if (sharers <= std::ssize(cores)) {
    const Range range = share(std::ssize(cores), position, sharers);
    placement.cores.assign(cores.begin() + range.begin, cores.begin() + range.end);
  } else {
    placement.cores = {cores[position * std::ssize(cores) / sharers]};
  }

  const CpuSet cpus = placement.cpus();
  const auto home = std::ranges::max_element(
      topology.domains, {}, [&](const Domain& domain) { return (domain.cpus & cpus).count(); });
  placement.domain = static_cast<int>(home - topology.domains.begin());
  placement.spans_domains = (cpus & ~home->cpus).any();
  return placement;
}

} // namespace talus::machine
