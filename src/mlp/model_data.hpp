#pragma once

#include "core/files/tensor.hpp"
#include "core/kokkos/allocate.hpp"
#include "network/graph/definition.hpp"

#include <talus/mlp/model.hpp>
#include <talus/runtime/context.hpp>

namespace talus::mlp {

using network::all_finite;
using network::ColumnScaling;
using network::Graph;
using network::Scaling;

/// What a model knows apart from its parameters: how samples become inputs and targets.
struct Schema : network::Shape {
  std::vector<int> widths; ///< the inputs, the units of each hidden layer, and the outputs
  std::vector<std::string> classes;
  std::shared_ptr<const Encoding> encoding; ///< never null

  /// Also sets the `widths`.
  void set_graph(Graph network);
  /// That of the first hidden layer.
  Activation activation() const;

  bool has_origins() const {
    return !scaling.inputs.origin.empty() || !scaling.targets.origin.empty();
  }
  bool is_standardized() const {
    return !scaling.inputs.origin.empty() || scaling.inputs != scaling.inputs.unstandardized();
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

/// A copy, without names.
network::Definition definition_of(const ModelData& model);

/// Throws an OptionError for a name that promises ONNX, which lacks much of a model.
void require_model_name(const std::string& path);

} // namespace talus::mlp
