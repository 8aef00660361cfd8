#pragma once

#include <talus/network/forward.hpp>

#include <vector>

namespace talus::network {

using detail::line_floats;
using detail::pack_size;
using detail::Step;

/// Value 0 of a graph is its input, and value n + 1 is the result of node n. The last is the
/// output.
inline constexpr int input_value = 0;
/// A second input of the same width, along which a graph may be differentiated.
inline constexpr int direction_value = -1;

/// An operation on earlier values, and an activation.
struct Node {
  /// In the place of a layer, for a node that training leaves as it is.
  static constexpr int fixed = -1;

  int source; ///< the value of the operand a
  int inputs; ///< how many of its units the node reads
  int units;
  Activation activation = Activation::identity;
  Operation operation = Operation::dense;
  int other = source; ///< the value of the operand b
  int first = 0;      ///< where a copy starts to read
  int layer = fixed;  ///< whose parameters a dense node has
  bool has_biases = true;
  std::vector<float> constants = {}; ///< the parameters of a fixed dense node

  bool is_dense() const { return operation == Operation::dense; }
  bool is_constant() const { return is_dense() && inputs == 0; }
  bool is_binary() const { return operation >= Operation::concatenate; }
  /// The values that it reads.
  std::vector<int> operands() const;
  std::int64_t weights() const { return is_dense() ? std::int64_t{inputs} * units : 0; }
  /// The weights, units x inputs, are followed by the biases.
  std::int64_t parameters() const { return weights() + (is_dense() && has_biases ? units : 0); }
  bool operator==(const Node&) const = default;
};

/// A network, as nodes in the order in which they run. Its layers are numbered in that order. The
/// first node of a layer has all its parameters, and any others use its weights again.
struct Graph {
  int inputs = 0;
  std::vector<Node> nodes = {};

  /// Layers from the inputs to the outputs, of which all but the last have the `activation`.
  static Graph chain(const std::vector<int>& widths, Activation activation, bool biases = true);
  /// The same, but a hidden layer that is as wide as the hidden layer before it adds to that.
  static Graph residual(const std::vector<int>& widths, Activation activation);

  int size() const { return static_cast<int>(nodes.size()); }
  int width(int value) const { return value <= input_value ? inputs : nodes[value - 1].units; }
  int outputs() const { return width(size()); }
  /// The place of each layer's first node.
  std::vector<int> layer_starts() const;
  std::vector<Node> layers() const;
  /// Of all layers.
  std::int64_t parameters() const;
  /// For each value, the operands that read it.
  std::vector<int> readers() const;

  /// Whether each node is a layer that reads the one before, and the last has no activation.
  bool is_chain() const;
  /// Whether the first node is a layer, and the only reader of the input.
  bool starts_with_layer() const;
  /// Whether the output is a layer's, without an activation.
  bool ends_with_layer() const;
  bool operator==(const Graph&) const = default;
};

/// A graph's places in the buffers of a pass. The input has the last rows, and then any direction.
struct Layout {
  std::vector<Step> steps;
  int input_row = 0;
  int rows = 0; ///< without a direction
  std::int64_t parameters = 0;
};

enum class Keep : std::uint8_t {
  all,    ///< every value has its own rows, as a backward pass needs
  needed, ///< a value's rows are used again after its last reader
};

/// Each dense node gets its own parameters.
Layout lay_out(const Graph& graph, Keep keep);

} // namespace talus::network
