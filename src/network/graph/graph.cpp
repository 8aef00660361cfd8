#include "network/graph/graph.hpp"

#include "core/util/range.hpp"

namespace talus::network {

std::vector<int> Node::operands() const {
  if (is_binary())
    return {source, other};
  return std::vector(is_constant() ? 0 : 1, source);
}

Graph Graph::chain(const std::vector<int>& widths, Activation activation, bool biases) {
  Graph graph{widths.front()};
  for (int n = 0; n + 1 < std::ssize(widths); ++n) {
    graph.nodes.push_back({.source = n,
                           .inputs = widths[n],
                           .units = widths[n + 1],
                           .activation = activation,
                           .layer = n,
                           .has_biases = biases});
  }
  if (!graph.nodes.empty())
    graph.nodes.back().activation = Activation::identity;
  return graph;
}

Graph Graph::residual(const std::vector<int>& widths, Activation activation) {
  Graph graph{widths.front()};
  for (Node node : chain(widths, activation).nodes) {
    node.source = node.other = graph.size();
    graph.nodes.push_back(node);
    if (node.layer > 0 && node.layer + 2 < std::ssize(widths) && node.inputs == node.units)
      graph.nodes.push_back({node.source, node.units, node.units, Activation::identity,
                             Operation::add, graph.size()});
  }
  return graph;
}

std::vector<int> Graph::layer_starts() const {
  std::vector<int> starts;
  for (int n = 0; n < size(); ++n)
    if (nodes[n].layer == std::ssize(starts))
      starts.push_back(n);
  return starts;
}

std::vector<Node> Graph::layers() const {
  std::vector<Node> all;
  std::ranges::transform(layer_starts(), std::back_inserter(all), [&](int n) { return nodes[n]; });
  return all;
}

std::int64_t Graph::parameters() const {
  std::int64_t total = 0;
  for (const Node& layer : layers())
    total += layer.parameters();
  return total;
}

std::vector<int> Graph::readers() const {
  std::vector<int> counts(size() + 1);
  for (const Node& node : nodes)
    for (const int value : node.operands())
      if (value != direction_value)
        ++counts[value];
  return counts;
}

bool Graph::is_chain() const {
  for (int n = 0; n < size(); ++n)
    if (nodes[n].layer != n || nodes[n].source != n || nodes[n].is_constant())
      return false;
  return ends_with_layer();
}

bool Graph::starts_with_layer() const {
  return nodes.front().layer == 0 && !nodes.front().is_constant() && readers()[input_value] == 1;
}

bool Graph::ends_with_layer() const {
  return layer_starts().back() == size() - 1 && nodes.back().activation == Activation::identity;
}

Layout lay_out(const Graph& graph, Keep keep) {
  // A slot is some rows, which hold one value after another. Constants are mostly narrow, and
  // should not make wide slots of their own.
  struct Slot {
    int rows = 0;
    int last_reader = 0;
    int first_row = 0;
  };
  const auto padded = [](int width) { return static_cast<int>(round_up(width, line_floats)); };
  std::vector<int> last_reader(graph.size() + 1, graph.size());
  for (int n = 0; n < graph.size() && keep == Keep::needed; ++n)
    for (const int value : graph.nodes[n].operands())
      last_reader[std::max(value, input_value)] = n;
  std::vector<Slot> slots;
  std::vector<std::size_t> slot_of; // each node's result
  for (int n = 0; n < graph.size(); ++n) {
    const int rows = padded(graph.nodes[n].units);
    const auto suits = [&](const Slot& slot) {
      return slot.last_reader < n && (slot.rows == line_floats) == (rows == line_floats);
    };
    slot_of.push_back(std::ranges::find_if(slots, suits) - slots.begin());
    Slot& slot = slot_of[n] < slots.size() ? slots[slot_of[n]] : slots.emplace_back();
    slot = {std::max(slot.rows, rows), last_reader[n + 1]};
  }

  Layout layout;
  for (Slot& slot : slots)
    slot.first_row = std::exchange(layout.input_row, layout.input_row + slot.rows);
  layout.rows = layout.input_row + padded(graph.inputs);
  const auto row_of = [&](int value) {
    if (value > input_value)
      return slots[slot_of[value - 1]].first_row;
    return layout.input_row + (value == direction_value ? graph.inputs : 0);
  };
  for (int n = 0; const Node& node : graph.nodes) {
    const std::int64_t first = round_up(layout.parameters, line_floats);
    const int from = node.is_constant() ? 0 : row_of(node.source) + node.first;
    layout.steps.push_back({node.inputs, node.units, node.activation, node.operation, from,
                            row_of(++n), node.is_binary() ? row_of(node.other) : from,
                            node.is_binary() ? graph.width(node.other) : 0, first});
    layout.parameters = first + node.parameters();
  }
  return layout;
}

} // namespace talus::network
