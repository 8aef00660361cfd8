#include "network/parts/graph.hpp"

#include "core/util/range.hpp"

#include <numeric>

namespace talus::network {

Graph Graph::chain(const std::vector<int>& widths, Activation activation, bool biases) {
  Graph graph;
  for (int n = 0; n + 1 < std::ssize(widths); ++n)
    graph.nodes.push_back({n, widths[n], widths[n + 1],
                           n + 2 < std::ssize(widths) ? activation : Activation::identity, biases});
  return graph;
}

std::int64_t Graph::parameters() const {
  return std::transform_reduce(nodes.begin(), nodes.end(), std::int64_t{0}, std::plus(),
                               [](const Node& node) { return node.parameters(); });
}

Layout lay_out(const Graph& graph, Keep keep) {
  // A slot is some rows, which hold one value after another.
  struct Slot {
    int rows = 0;
    int last_reader = 0;
    int first_row = 0;
  };
  const auto padded = [](int width) { return static_cast<int>(round_up(width, line_floats)); };
  std::vector<int> last_reader(graph.size() + 1, graph.size());
  for (int n = 0; n < graph.size() && keep == Keep::needed; ++n)
    last_reader[graph.nodes[n].source] = n;
  std::vector<Slot> slots;
  std::vector<std::size_t> slot_of; // each node's result
  for (int n = 0; n < graph.size(); ++n) {
    const auto is_free = [&](const Slot& slot) { return slot.last_reader < n; };
    slot_of.push_back(std::ranges::find_if(slots, is_free) - slots.begin());
    Slot& slot = slot_of[n] < slots.size() ? slots[slot_of[n]] : slots.emplace_back();
    slot = {std::max(slot.rows, padded(graph.nodes[n].units)), last_reader[n + 1]};
  }

  Layout layout;
  for (Slot& slot : slots)
    slot.first_row = std::exchange(layout.input_row, layout.input_row + slot.rows);
  layout.rows = layout.input_row + padded(graph.width(0));
  const auto row_of = [&](int value) {
    return value == 0 ? layout.input_row : slots[slot_of[value - 1]].first_row;
  };
  for (int n = 0; const Node& node : graph.nodes) {
    const std::int64_t first = round_up(layout.parameters, line_floats);
    layout.steps.push_back(
        {node.inputs, node.units, node.activation, row_of(node.source), row_of(++n), first});
    layout.parameters = first + node.parameters();
  }
  return layout;
}

} // namespace talus::network
