#include "network/graph/value.hpp"

namespace talus::network {

Value Value::append(Node node) const {
  graph->nodes.push_back(std::move(node));
  return {graph, graph->size()};
}

Value Value::dense(int units, std::vector<float> parameters, int layer) const {
  Node node{.source = index, .inputs = width(), .units = units, .layer = layer};
  node.constants = std::move(parameters);
  return append(std::move(node));
}

Value Value::constant(std::vector<float> numbers, int layer) const {
  Node node{input_value, 0, static_cast<int>(numbers.size())};
  node.layer = layer;
  node.constants = std::move(numbers);
  return append(std::move(node));
}

Value Value::activate(Activation kind) const {
  return kind == Activation::identity ? *this
                                      : append({index, width(), width(), kind, Operation::copy});
}

Value Value::slice(int first, int count) const {
  return count == width()
             ? *this
             : append({index, count, count, Activation::identity, Operation::copy, index, first});
}

Value Value::apply(Operation operation) const {
  return append({index, width(), width(), Activation::identity, operation});
}

Value Value::apply(Operation operation, Value other) const {
  const int units = operation == Operation::concatenate ? width() + other.width()
                                                        : std::max(width(), other.width());
  return append({index, width(), units, Activation::identity, operation, other.index});
}

Value Value::sum(float weight) const {
  std::vector<float> parameters(width() + 1, weight);
  parameters.back() = 0;
  return dense(1, std::move(parameters));
}

Value Value::spread(int units) const {
  return units == width() ? *this : *this + constant(std::vector<float>(units));
}

Graph pruned(const Graph& graph, int output) {
  std::vector<bool> is_needed(graph.size() + 1);
  is_needed[output] = true;
  for (int value = output; value > input_value; --value)
    for (const int operand : graph.nodes[value - 1].operands())
      if (is_needed[value] && operand > input_value)
        is_needed[operand] = true;
  Graph result{graph.inputs};
  std::vector<int> places(graph.size() + 1);
  const auto moved = [&](int value) { return value > input_value ? places[value] : value; };
  for (int value = 1; value <= output; ++value) {
    if (!is_needed[value])
      continue;
    Node& node = result.nodes.emplace_back(graph.nodes[value - 1]);
    node.source = moved(node.source);
    node.other = node.is_binary() ? moved(node.other) : node.source;
    places[value] = result.size();
  }
  return result;
}

} // namespace talus::network
