#include "network/graph/simplify.hpp"

#include "network/graph/value.hpp"

#include <optional>

namespace talus::network {
namespace {

/// A node that gives `source` times a gain, plus a shift.
struct Affine {
  int source;
  Operation operation;
  std::span<const float> numbers;

  double number(std::size_t unit) const { return numbers[numbers.size() == 1 ? 0 : unit]; }
  double gain(std::size_t unit) const {
    if (operation == Operation::divide)
      return 1 / number(unit);
    return operation == Operation::multiply ? number(unit) : 1;
  }
  double shift(std::size_t unit) const {
    if (operation == Operation::subtract)
      return -number(unit);
    return operation == Operation::add ? number(unit) : 0;
  }
};

std::optional<Affine> affine_of(const Graph& graph, const Node& node) {
  const auto against = [&](int source, int other) -> std::optional<Affine> {
    if (other == input_value || graph.width(source) != node.units)
      return std::nullopt;
    const Node& constant = graph.nodes[other - 1];
    if (!constant.is_constant() || constant.layer != Node::fixed ||
        constant.activation != Activation::identity)
      return std::nullopt;
    return Affine{source, node.operation, constant.constants};
  };
  if (node.operation < Operation::add || node.operation > Operation::divide)
    return std::nullopt;
  const bool commutes = node.operation == Operation::add || node.operation == Operation::multiply;
  const auto found = against(node.source, node.other);
  return found || !commutes ? found : against(node.other, node.source);
}

bool only_activates(const Graph& graph, const Node& node) {
  return node.operation == Operation::copy && node.units == graph.width(node.source);
}

/// While the input's only reader is affine, the scaling takes that over. `graph` is pruned.
void absorb_scaling(Graph& graph, ColumnScaling& scaling) {
  int input = input_value;
  const std::vector<int> readers = graph.readers();
  for (int n = 0; n < graph.size() && readers[input] == 1; ++n) {
    const auto affine = affine_of(graph, graph.nodes[n]);
    if (!affine || affine->source != input || std::ranges::count(scaling.factor, 0) > 0)
      continue;
    for (std::size_t i = 0; i < scaling.mean.size(); ++i) {
      scaling.mean[i] = static_cast<float>(scaling.mean[i] - affine->shift(i) / scaling.factor[i]);
      scaling.factor[i] = static_cast<float>(scaling.factor[i] * affine->gain(i));
    }
    input = n + 1;
  }
  for (Node& node : graph.nodes)
    for (int* operand : {&node.source, &node.other})
      *operand = *operand == input ? input_value : *operand;
}

/// A node that has taken over its source leaves that behind, unread. `graph` is pruned.
void join_nodes(Graph& graph) {
  std::vector<int> readers = graph.readers();
  const auto lone = [&](int value) {
    return value != input_value && readers[value] == 1 ? &graph.nodes[value - 1] : nullptr;
  };
  const auto linear = [&](int value) {
    Node* found = lone(value);
    return found != nullptr && found->activation == Activation::identity ? found : nullptr;
  };
  for (Node& node : graph.nodes) {
    if (const Node* share = lone(node.other);
        node.operation == Operation::multiply && share != nullptr &&
        share->activation == Activation::sigmoid && share->source == node.source &&
        only_activates(graph, *share)) {
      node = {node.source, node.units, node.units, Activation::silu, Operation::copy};
      --readers[node.source];
    }
    if (const Node* source = linear(node.source);
        source != nullptr && only_activates(graph, node)) {
      const Activation activation = node.activation;
      node = *source;
      node.activation = activation;
    }
    const auto affine = affine_of(graph, node);
    Node* layer = affine ? linear(affine->source) : nullptr;
    if (!affine || layer == nullptr || !layer->is_dense())
      continue;
    node = std::move(*layer);
    for (std::int64_t unit = 0; unit < node.units; ++unit) {
      for (float& weight : std::span(node.constants).subspan(unit * node.inputs, node.inputs))
        weight = static_cast<float>(weight * affine->gain(unit));
      float& bias = node.constants[node.weights() + unit];
      bias = static_cast<float>(bias * affine->gain(unit) + affine->shift(unit));
    }
  }
}

} // namespace

Definition simplified(const Graph& graph, int output, Loss loss) {
  Definition definition;
  definition.loss = loss;
  Graph& result = definition.graph = pruned(graph, output);
  auto& [inputs, targets] = definition.scaling;
  inputs = ColumnScaling::identity(result.inputs);
  targets = ColumnScaling::identity(definition.target_width());
  if (loss == Loss::squared && result.size() > 0 &&
      result.nodes.back().operation == Operation::exp) {
    targets.floor.assign(result.outputs(), std::numeric_limits<double>::min());
    result = pruned(result, result.nodes.back().source);
  }
  absorb_scaling(result, inputs);
  result = pruned(result, result.size());
  join_nodes(result);
  result = pruned(result, result.size());
  for (Node& node : result.nodes)
    if (node.layer != Node::fixed) {
      node.layer = static_cast<int>(definition.layers.size());
      definition.layers.push_back(std::exchange(node.constants, {}));
    }
  return definition;
}

} // namespace talus::network
