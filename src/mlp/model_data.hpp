#pragma once

#include "io/tensors/tensor.hpp"
#include "mlp/network.hpp"

#include <talus/mlp/model.hpp>
#include <talus/runtime/context.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace talus::mlp {

/// The network sees (x - mean) * factor in the place of each column x.
struct ColumnScaling {
  std::vector<float> mean;
  std::vector<float> factor;

  static ColumnScaling identity(std::size_t columns) {
    return {std::vector<float>(columns, 0), std::vector<float>(columns, 1)};
  }
  bool operator==(const ColumnScaling&) const = default;
};

struct Scaling {
  ColumnScaling inputs;
  /// Only in training. A model's last layer gives the labels' own units.
  ColumnScaling targets;
};

/// What a model knows apart from its parameters: how samples become inputs and targets.
struct Schema {
  Architecture architecture;
  Loss loss = Loss::cross_entropy;
  std::vector<std::string> classes;
  Scaling scaling;
  std::vector<std::string> feature_names; ///< may be empty
  std::string label_column;
  std::optional<int> first_index;           ///< of LIBSVM features
  std::shared_ptr<const Encoding> encoding; ///< never null

  int target_width() const { return classes.empty() ? architecture.widths.back() : 1; }
};

struct Model::Data {
  Context context;
  Schema schema;
  std::vector<HostVector<float>> layers;
  io::Metadata metadata; ///< how it was trained
};
using ModelData = Model::Data;

inline bool all_finite(const HostVector<const float>& values) {
  return std::all_of(values.data(), values.data() + values.size(),
                     [](float x) { return std::isfinite(x); });
}

} // namespace talus::mlp
