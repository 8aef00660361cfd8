#include "network/graph/definition.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::network {
namespace {

bool fits_operands(const Graph& graph, const Node& node) {
  const std::int64_t a = graph.width(node.source);
  const std::int64_t b = graph.width(node.other);
  if (node.operation == Operation::copy)
    return node.units == node.inputs && node.first >= 0 && node.first <= a - node.inputs;
  if (node.first != 0 || (node.inputs != a && !node.is_constant()))
    return false;
  if (node.operation == Operation::concatenate)
    return node.units == a + b;
  if (node.is_binary())
    return node.units == std::max(a, b) && (a == b || std::min(a, b) == 1);
  return node.is_dense() || node.units == a;
}

} // namespace

ColumnScaling ColumnScaling::unstandardized() const {
  ColumnScaling scaling = identity(mean.size());
  scaling.origin = origin;
  scaling.floor = floor;
  return scaling;
}

void require_sound(const Graph& graph) {
  // A pass keeps some hundred rows of every node's units.
  constexpr std::int64_t most_units = 1 << 20;
  std::int64_t units = 0;
  int layers = 0;
  for (int n = 0; const Node& node : graph.nodes) {
    const bool is_layer = node.is_dense() && node.layer == layers;
    if (graph.inputs < 1 || node.units < 1 || std::min(node.source, node.other) < input_value ||
        std::max(node.source, node.other) > n++ || node.operation > Operation::gate ||
        static_cast<std::size_t>(node.activation) >= activation_names.size() ||
        !fits_operands(graph, node) || (!is_layer && node.layer != Node::fixed) ||
        std::ssize(node.constants) != (is_layer ? 0 : node.parameters()))
      throw Error("its layers do not fit together");
    layers += is_layer ? 1 : 0;
    units += is_layer && !node.is_constant() ? 0 : node.units;
  }
  if (layers == 0)
    throw Error("it has no dense layer");
  if (std::ranges::count(graph.readers(), 0) != 1)
    throw Error("its output does not depend on its input, or not on all its nodes");
  if (units > most_units)
    throw Error(fmt::format("its element-wise operations have over {} units", most_units));
}

Network::Network(std::shared_ptr<const Definition> definition)
    : definition_(std::move(definition)) {}

int Network::inputs() const {
  return definition_->graph.inputs;
}

int Network::outputs() const {
  return definition_->prediction_width();
}

} // namespace talus::network
