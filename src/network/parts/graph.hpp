#pragma once

#include "core/kokkos/allocate.hpp"

#include <talus/network/forward.hpp>

#include <vector>

namespace talus::network {

using detail::line_floats;
using detail::pack_size;
using detail::Step;

/// Where kernels run, and whether they have a GPU's shape.
struct Backend {
  ExecutionSpace space;
  bool teams = !host_backend;
};

/// A dense layer: the activation of its weights times an earlier value, plus its biases.
struct Node {
  int source; ///< the value that it reads
  int inputs;
  int units;
  Activation activation = Activation::identity;
  bool has_biases = true; ///< without them there is no activation either

  std::int64_t weights() const { return std::int64_t{inputs} * units; }
  /// The weights, units x inputs, are followed by the biases.
  std::int64_t parameters() const { return weights() + (has_biases ? units : 0); }
};

/// A network, as nodes in the order in which they run. Value 0 is the input, value n + 1 is the
/// result of node n, and the last is the output. Training takes each value to have one reader.
struct Graph {
  std::vector<Node> nodes;

  /// Layers from the inputs to the outputs, of which all but the last have the `activation`.
  static Graph chain(const std::vector<int>& widths, Activation activation, bool biases = true);

  int size() const { return static_cast<int>(nodes.size()); }
  int width(int value) const { return value == 0 ? nodes[0].inputs : nodes[value - 1].units; }
  std::int64_t parameters() const;
};

/// A graph's places in the buffers of a pass. The input has the last rows.
struct Layout {
  std::vector<Step> steps;
  int input_row = 0;
  int rows = 0;
  std::int64_t parameters = 0;
};

enum class Keep : std::uint8_t {
  all,    ///< every value has its own rows, as a backward pass needs
  needed, ///< a value's rows are used again after its last reader
};

Layout lay_out(const Graph& graph, Keep keep);

} // namespace talus::network
