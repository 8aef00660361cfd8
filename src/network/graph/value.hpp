#pragma once

#include "network/graph/graph.hpp"

// Builds a graph from formulas. An operand of one unit serves for any width.
namespace talus::network {

/// A value of a graph that is being built. Each function of it adds nodes to that graph.
struct Value {
  Graph* graph = nullptr;
  int index = input_value;

  int width() const { return graph->width(index); }

  Value append(Node node) const;
  /// With `parameters` among the node's constants, which a `layer` of 0 or more marks as trained.
  Value dense(int units, std::vector<float> parameters, int layer = Node::fixed) const;
  /// Another value of the same graph.
  Value constant(std::vector<float> numbers, int layer = Node::fixed) const;
  Value activate(Activation kind) const;
  Value slice(int first, int count) const;
  Value apply(Operation operation) const;
  Value apply(Operation operation, Value other) const;
  /// Of all units, each times `weight`.
  Value sum(float weight = 1) const;
  /// With so many units, unless it has them.
  Value spread(int units) const;
};

/// A value, or a number that becomes a constant.
template <class T>
concept Operand = std::is_same_v<T, Value> || std::is_arithmetic_v<T>;
template <class A, class B>
concept Operands =
    Operand<A> && Operand<B> && (std::is_same_v<A, Value> || std::is_same_v<B, Value>);

template <class A, class B>
  requires Operands<A, B>
Value combined(Operation operation, A a, B b) {
  if constexpr (std::is_arithmetic_v<A>)
    return b.constant({static_cast<float>(a)}).apply(operation, b);
  else if constexpr (std::is_arithmetic_v<B>)
    return a.apply(operation, a.constant({static_cast<float>(b)}));
  else
    return a.apply(operation, b);
}

#define TALUS_BINARY(function, operation)                                                          \
  template <class A, class B>                                                                      \
    requires Operands<A, B>                                                                        \
  Value function(A a, B b) {                                                                       \
    return combined(Operation::operation, a, b);                                                   \
  }
TALUS_BINARY(operator+, add)
TALUS_BINARY(operator-, subtract)
TALUS_BINARY(operator*, multiply)
TALUS_BINARY(operator/, divide)
TALUS_BINARY(maximum, maximum)
TALUS_BINARY(minimum, minimum)
TALUS_BINARY(gate, gate)
TALUS_BINARY(concatenate, concatenate)
#undef TALUS_BINARY

/// Only the nodes that `output` needs, which is then the last.
Graph pruned(const Graph& graph, int output);

} // namespace talus::network
