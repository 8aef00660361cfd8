#pragma once

#include "machine/topology.hpp"

#include <span>

namespace talus::machine {

/// The part of a node that one rank takes.
struct Placement {
  std::vector<CpuSet> cores; ///< at least one
  bool exclusive = true;     ///< false if there were too few cores for the ranks
  int domain = 0;            ///< the element of `Topology::domains` that has most of the cores
  bool spans_domains = false;

  CpuSet cpus() const;
};

/// Places the `rank`-th rank of a node, given the processors that each of them may use. Ranks with
/// the same set divide it; a rank whose set covers others' takes what they leave.
Placement place_rank(const Topology& topology, std::span<const CpuSet> allowed, int rank);

} // namespace talus::machine
