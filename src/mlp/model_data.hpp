#pragma once

#include "io/tensors/tensor.hpp"
#include "network/parts/graph.hpp"

#include <talus/mlp/model.hpp>
#include <talus/runtime/context.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace talus::mlp {

struct Architecture {
  std::vector<int> widths;                  ///< from the inputs to the outputs
  Activation activation = Activation::relu; ///< after every layer but the last

  network::Graph graph() const { return network::Graph::chain(widths, activation); }
  int layers() const { return static_cast<int>(widths.size()) - 1; }
  std::int64_t weights(int layer) const { return std::int64_t{widths[layer]} * widths[layer + 1]; }
  /// A layer's weights, outputs x inputs, are followed by its biases.
  std::int64_t parameters(int layer) const { return weights(layer) + widths[layer + 1]; }
};

/// The network sees (x - origin - mean) * factor in the place of each column x.
struct ColumnScaling {
  std::vector<float> mean;
  std::vector<float> factor;
  /// Taken away in double precision, from the columns that would lose their digits in a float.
  /// Empty if there are none.
  std::vector<double> origin = {};

  static ColumnScaling identity(std::size_t columns, std::vector<double> origin = {}) {
    return {std::vector<float>(columns, 0), std::vector<float>(columns, 1), std::move(origin)};
  }
  double origin_of(std::size_t column) const { return origin.empty() ? 0 : origin[column]; }
  bool operator==(const ColumnScaling&) const = default;
};

struct Scaling {
  ColumnScaling inputs;
  /// A model has only the origins, since its last layer gives the labels' own units.
  ColumnScaling targets;
};

/// What a model knows apart from its parameters: how samples become inputs and targets.
struct Schema {
  Architecture architecture;
  Loss loss = Loss::cross_entropy;
  std::vector<std::string> classes;
  Scaling scaling;
  std::shared_ptr<const Encoding> encoding; ///< never null

  bool has_origins() const {
    return !scaling.inputs.origin.empty() || !scaling.targets.origin.empty();
  }
  bool is_standardized() const {
    return scaling.inputs != ColumnScaling::identity(scaling.inputs.mean.size());
  }
  /// The columns of labels.
  int target_width() const { return loss == Loss::cross_entropy ? 1 : architecture.widths.back(); }
  /// Whether each of several columns has the two `classes`.
  bool has_several_labels() const { return loss == Loss::binary && target_width() > 1; }
  /// The columns of `Predictions::outputs`.
  int prediction_width() const {
    return loss == Loss::binary && !has_several_labels() ? 2 : architecture.widths.back();
  }
  /// For each column of labels: its heading in training, or else its number from 1.
  std::vector<std::string> output_names() const;
};

struct Model::Data {
  Context context;
  Schema schema;
  std::vector<HostVector<float>> layers;
  io::Metadata metadata; ///< how it was trained
};
using ModelData = Model::Data;

/// It looks at all values, so that it vectorises.
inline bool all_finite(std::span<const float> values) {
  int others = 0;
  for (const float x : values)
    others |= std::isfinite(x) ? 0 : 1;
  return others == 0;
}

} // namespace talus::mlp
