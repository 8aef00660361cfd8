#pragma once

#include "machine/topology.hpp"

namespace talus::machine {

/// Orders `members`, which index `distances`, in a ring that starts with the first. Its longest
/// link is as short as possible, and then the sum of its links. The search is exhaustive up to 9
/// members, and bounded beyond.
std::vector<int> shortest_ring(const Distances& distances, const std::vector<int>& members);

} // namespace talus::machine
