#pragma once

#include "network/graph/value.hpp"

#include <memory>

// The tensors of an ONNX graph, and the operations that only move their elements. Each function
// throws an Error, which gives only the cause, if it would mix rows or does not fit.
namespace talus::network::onnx_import {

using Extents = std::vector<std::int64_t>;

/// The extent of the axis of rows. As an element of a tensor, it is NaN.
inline constexpr std::int64_t any_rows = std::numeric_limits<std::int64_t>::min();
/// Of a tensor that an operator makes. A weight is as large as the file says.
inline constexpr std::int64_t most_elements = 1 << 20;

/// Either numbers that the file gives, or a value of the graph for each row. Such a value has at
/// most one axis of rows, and at most one other whose extent is not 1.
struct Tensor {
  Extents shape;
  std::shared_ptr<const std::vector<double>> numbers = nullptr;
  bool is_whole = false; ///< whether division rounds
  Value value = {};

  static Tensor of(Extents shape, std::vector<double> numbers, bool is_whole = false);
  static Tensor of(Extents shape, Value value);

  bool is_known() const { return numbers != nullptr; }
  int rank() const { return static_cast<int>(shape.size()); }
  /// The elements, or those of one row.
  std::int64_t size() const;
  /// From 0, for one that may count from the end.
  int axis(std::int64_t number) const;
  /// The same, for an axis that must have all of a row's elements.
  int axis_of_units(std::int64_t number) const;
  const std::vector<double>& known() const;
  Extents integers() const;
  /// A constant, if it is known. `layer` is as for a Value.
  Value in(Graph& graph, int layer = Node::fixed) const;
};

void require(bool holds, const char* cause);

/// By NumPy's rules.
Extents broadcast(const Extents& a, const Extents& b);

/// The same elements in the same order.
Tensor reshaped(Tensor tensor, Extents shape);
/// As ONNX's Reshape. The graph was made for `batch` rows, or for any if that is 0.
Tensor reshaped_to(const Tensor& tensor, Extents wanted, std::int64_t batch);
Tensor transposed(Tensor tensor, const Extents& order);
/// The elements at these `places` along an axis.
Tensor selected(const Tensor& tensor, std::int64_t axis, Extents places);
Tensor joined(Graph& graph, const std::vector<Tensor>& parts, std::int64_t axis);
/// Element by element.
Tensor applied(Graph& graph, Operation operation, const Tensor& a, const Tensor& b);

} // namespace talus::network::onnx_import
