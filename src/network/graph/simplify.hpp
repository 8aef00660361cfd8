#pragma once

#include "network/graph/definition.hpp"

namespace talus::network {

/// Makes a network of a `graph` whose layers are only marked, and have their parameters among their
/// constants. It joins the nodes that other libraries keep apart, so that a usual network becomes a
/// chain, and moves what it can at both ends into the scaling.
Definition simplified(const Graph& graph, int output, Loss loss);

} // namespace talus::network
