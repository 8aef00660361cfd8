#pragma once

#include "network/graph/definition.hpp"

#include <talus/network/evaluator.hpp>

namespace talus::network {

/// Where one form of a dense node's parameters lies among those of an Image.
struct Placement {
  int node; ///< whose layer or constants it has
  int inputs;
  int units;
  std::int64_t start;
  int stride; ///< from one input's weights to the next, or 0 for units x inputs
  bool has_biases;

  KOKKOS_FUNCTION std::int64_t weights() const { return std::int64_t{inputs} * units; }
  KOKKOS_FUNCTION std::int64_t count() const { return weights() + (has_biases ? units : 0); }
  /// Of one of the node's parameters.
  KOKKOS_FUNCTION std::int64_t place_of(std::int64_t at) const {
    if (stride == 0)
      return start + at;
    return start + (at < weights() ? at % inputs * stride + at / inputs
                                   : std::int64_t{inputs} * stride + at - weights());
  }
};

/// How all that an Evaluator needs lies in one block of memory, which may be copied anywhere.
class Image {
public:
  explicit Image(const Shape& shape);

  /// The whole block. It starts with the `tables`.
  std::vector<std::byte> bytes(const Definition& definition) const;
  /// The part before the parameters.
  const std::vector<std::byte>& tables() const { return tables_; }
  /// For a block at this address.
  detail::Evaluator evaluator_at(const std::byte* block) const;

  /// Calls `visit(layer, placement)` for each copy of a layer's parameters.
  template <class Visit>
  void for_each_layer(Visit visit) const {
    for (const Placement& placement : placements_)
      if (nodes_[placement.node].layer != Node::fixed)
        visit(nodes_[placement.node].layer, placement);
  }
  /// Equal for images whose parameters mean the same.
  std::uint64_t graph_hash() const;

private:
  struct Table {
    std::size_t offset = 0;
    int size = 0;
    int input_row = 0;
  };

  template <class T>
  Table add_table(const std::vector<T>& entries, int input_row = 0);
  Table add_program(const Graph& graph, bool transposes);

  std::vector<Node> nodes_; // the dense ones of all programs
  std::vector<Placement> placements_;
  std::int64_t parameters_ = 0;
  std::vector<std::byte> tables_;
  Table packs_, cells_, tangents_, inputs_, outputs_;
  int prediction_width_;
  Loss loss_;
};

} // namespace talus::network
