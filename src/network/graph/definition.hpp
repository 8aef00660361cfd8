#pragma once

#include "network/graph/graph.hpp"
#include <talus/network/logarithm.hpp>

#include <talus/network/network.hpp>

#include <span>

namespace talus::network {

/// The network sees (x - origin - mean) * factor in the place of each column x.
struct ColumnScaling {
  std::vector<float> mean;
  std::vector<float> factor;
  /// Taken away in double precision, from the columns that would lose their digits in a float.
  /// Empty if there are none.
  std::vector<double> origin = {};
  /// Where this is above 0, the logarithm stands for x - origin, and lower values count as this.
  /// A quantity's may be below 0: asinh(x / -floor) then stands for x. Empty if all are 0.
  std::vector<double> floor = {};

  static ColumnScaling identity(std::size_t columns) {
    return {std::vector<float>(columns, 0), std::vector<float>(columns, 1)};
  }
  /// With only the origins and the logarithms.
  ColumnScaling unstandardized() const;
  double origin_of(std::size_t column) const { return origin.empty() ? 0 : origin[column]; }
  double floor_of(std::size_t column) const { return floor.empty() ? 0 : floor[column]; }
  /// What is standardised, of the value `x`.
  double prepared(std::size_t column, double x) const {
    if (floor_of(column) < 0)
      return std::asinh(x / -floor[column]);
    return floor_of(column) > 0 ? std::log(std::max(x, floor[column])) : x - origin_of(column);
  }
  /// Undoes that.
  double restored(std::size_t column, double x) const {
    return floor_of(column) != 0 ? detail::Logarithm{floor[column]}.undo(x) : x + origin_of(column);
  }
  bool changes_values() const { return !origin.empty() || !floor.empty(); }
  bool operator==(const ColumnScaling&) const = default;
};

struct Scaling {
  ColumnScaling inputs;
  /// Those of a model are `unstandardized`, since its last layer has the rest in it.
  ColumnScaling targets;
};

/// The lowest and the highest value of each input in training. Empty if they are not known.
using Ranges = std::vector<std::pair<double, double>>;

/// A network, apart from the parameters of its layers.
struct Shape {
  Graph graph;
  Loss loss = Loss::cross_entropy;
  Scaling scaling;
  Ranges ranges;

  /// The columns of labels.
  int target_width() const { return loss == Loss::cross_entropy ? 1 : graph.outputs(); }
  /// Whether each of several columns has two classes.
  bool has_several_labels() const { return loss == Loss::binary && target_width() > 1; }
  /// Quantities or probabilities.
  int prediction_width() const {
    return loss == Loss::binary && !has_several_labels() ? 2 : graph.outputs();
  }
};

struct Network::Definition : Shape {
  std::vector<std::vector<float>> layers;
  // An ONNX file may have these. Otherwise they are empty.
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<std::string> classes;

  /// Those of a dense node, with its biases even if it has no use for them.
  std::span<const float> parameters_of(const Node& node) const {
    return node.layer == Node::fixed ? node.constants : layers[node.layer];
  }
};
using Definition = Network::Definition;

/// Throws an Error, which gives only the cause, unless the passes can take this `graph`.
void require_sound(const Graph& graph);

/// It looks at all values, so that it vectorises.
inline bool all_finite(std::span<const float> values) {
  int others = 0;
  for (const float x : values)
    others |= std::isfinite(x) ? 0 : 1;
  return others == 0;
}

} // namespace talus::network
