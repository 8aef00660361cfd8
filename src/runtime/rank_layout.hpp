#pragma once

#include "comm/communicator.hpp"
#include "machine/gpus.hpp"
#include "machine/placement.hpp"

namespace talus::runtime {

/// Where one rank sits.
struct RankLocation {
  int node = 0;      ///< counted in the order of the nodes' lowest ranks
  int domain_id = 0; ///< the operating system's number
  int turn = 0;      ///< of its domain in the node's ring
  int cores = 0;
  int threads = 0;
  bool exclusive = true;
  bool spans_domains = false;
};

struct RankLayout {
  machine::Topology topology; ///< of this rank's node
  machine::CpuSet usable;     ///< by any of this rank's threads
  machine::Placement placement;
  std::vector<RankLocation> ranks; ///< by rank
  /// All ranks, node after node, and within a node along the shortest ring of its domains.
  std::vector<int> ring;
};

/// Reports where the ranks are, and moves nothing. `node` is the part of `comm` that is on, or
/// is pretended to be on, this rank's node. Collective.
RankLayout find_rank_layout(const Communicator& comm, const Communicator& node,
                            machine::Devices devices = machine::Devices::skip);

/// This rank's place, if `own` is what it may use. On a pretended machine it may use all.
/// Collective.
machine::Placement place_on_node(const Communicator& node, const machine::Topology& topology,
                                 const machine::CpuSet& own);

/// The element of `gpus` that this rank, in its `domain`, should take. It shares them out with the
/// node's ranks that see the same ones. Collective.
int choose_gpu(const Communicator& node, const machine::Topology& topology, int domain,
               std::span<const machine::VisibleGpu> gpus);

} // namespace talus::runtime
