#pragma once

#include "network/graph/graph.hpp"

// Forward-mode differentiation. The derivatives are a graph too, which shares the layers of the
// first, so the same passes evaluate it and train it.
namespace talus::network {

/// Its outputs are followed by their derivatives along `direction_value`.
Graph with_direction(const Graph& graph);

/// Of an output by an input.
struct Derivative {
  int output;
  int input;
};

/// Its outputs are followed by these `derivatives`.
Graph with_derivatives(const Graph& graph, const std::vector<Derivative>& derivatives);

} // namespace talus::network
