#include "network/inference/network_file.hpp"

#include "core/files/shown.hpp"
#include "network/onnx/onnx.hpp"

#include <talus/core/error.hpp>
#include <talus/core/names.hpp>

#include <fmt/format.h>

namespace talus::network {
namespace {

constexpr std::int64_t node_fields = 8;

std::string tensor_name(std::size_t layer, const char* part) {
  return fmt::format("layers.{}.{}", layer, part);
}

std::string word_in(const io::TensorReader& file, const std::string& key) {
  return file.metadata().contains(key) ? file.metadata().at(key) : "";
}

template <class Enum, class Names>
Enum stored_choice(const io::TensorReader& file, const std::string& key, const Names& names) {
  const auto found = std::ranges::find(names, word_in(file, key));
  if (found == names.end())
    throw Error(fmt::format("{}: this Talus does not have the {} {}; use a newer one", file.name(),
                            key, io::shown(word_in(file, key))));
  return static_cast<Enum>(found - names.begin());
}

/// Empty if the file lacks it.
template <class T>
std::vector<T> read_any(const io::TensorReader& file, const std::string& name,
                        const std::vector<std::int64_t>& shape) {
  std::vector<T> values(file.has(name) ? file.info(name).elements() : 0);
  if (file.has(name))
    file.read(name, shape, 0, std::span(values));
  return values;
}

/// Undoes `add_with_origin`, and returns any origin.
std::vector<double> read_with_origin(const io::TensorReader& file, const std::string& name,
                                     std::span<float> values, const std::string& origin_name) {
  std::vector origin = read_any<double>(file, origin_name, {std::ssize(values)});
  if (origin.empty()) {
    file.read(name, {std::ssize(values)}, 0, values);
    return {};
  }
  std::vector<double> sums(values.size());
  file.read(name, {std::ssize(sums)}, 0, std::span(sums));
  std::ranges::transform(sums, origin, values.begin(),
                         [](double sum, double part) { return static_cast<float>(sum - part); });
  return origin;
}

/// Without a tensor of nodes, the layers are a chain.
Graph stored_graph(const io::TensorReader& file) {
  const auto length_of = [&](const std::string& name) {
    return static_cast<int>(file.info(name).elements());
  };
  std::vector widths{length_of("input_mean")};
  if (!file.has("nodes")) {
    while (widths.size() == 1 || std::to_string(widths.size() - 1) != word_in(file, "layers"))
      widths.push_back(length_of(tensor_name(widths.size() - 1, "bias")));
    return Graph::chain(widths, stored_choice<Activation>(file, "activation", activation_names));
  }
  Graph graph{widths[0]};
  const auto table =
      read_any<std::int32_t>(file, "nodes", {length_of("nodes") / node_fields, node_fields});
  const auto all = read_any<float>(file, "constants", {length_of("constants")});
  std::span constants(all);
  for (std::span row(table); !row.empty(); row = row.subspan(node_fields)) {
    Node& node =
        graph.nodes.emplace_back(Node{row[2], row[5], row[6], static_cast<Activation>(row[1]),
                                      static_cast<Operation>(row[0]), row[3], row[4], row[7]});
    const std::span own = constants.first(
        std::min<std::size_t>(constants.size(), node.layer == Node::fixed ? node.parameters() : 0));
    node.constants.assign(own.begin(), own.end());
    constants = constants.subspan(own.size());
  }
  return graph;
}

} // namespace

template <class Values>
void NetworkTensors::add(std::string name, std::vector<std::int64_t> shape, const Values& values) {
  parameters.push_back(io::tensor_part(std::move(name), std::move(shape), 0, std::span(values)));
}

// Means and biases that have an origin are stored as the sums in double precision, so that one
// formula serves every model.
void NetworkTensors::add_with_origin(const std::string& name, std::span<const float> values,
                                     const std::string& origin_name,
                                     std::span<const double> origin) {
  if (origin.empty()) {
    add(name, {std::ssize(values)}, values);
    return;
  }
  std::vector<double>& sums = sums_.emplace_back(values.size());
  std::ranges::transform(origin, values, sums.begin(), std::plus());
  add(name, {std::ssize(sums)}, sums);
  add(origin_name, {std::ssize(origin)}, origin);
}

NetworkTensors::NetworkTensors(const Shape& shape,
                               const std::vector<std::span<const float>>& layers) {
  const Graph& graph = shape.graph;
  const auto& [inputs, targets] = shape.scaling;
  add_with_origin("input_mean", inputs.mean, "input_origin", inputs.origin);
  add("input_factor", {graph.inputs}, inputs.factor);
  if (!inputs.floor.empty())
    add("input_floor", {graph.inputs}, inputs.floor);
  if (!targets.floor.empty())
    add("output_floor", {graph.outputs()}, targets.floor);
  std::vector widths{graph.inputs};
  for (const Node& layer : graph.layers()) {
    const std::span values = layers[layer.layer];
    const bool is_last = layer.layer + 1 == std::ssize(layers);
    add(tensor_name(layer.layer, "weight"), {layer.units, layer.inputs},
        values.first(layer.weights()));
    add_with_origin(tensor_name(layer.layer, "bias"), values.last(layer.units), "output_origin",
                    std::span(targets.origin).first(is_last ? targets.origin.size() : 0));
    widths.push_back(layer.units);
  }
  metadata["layers"] = std::to_string(layers.size());
  metadata["loss"] = name_in(loss_names, shape.loss);
  if (const Activation activation = graph.nodes.front().activation;
      graph == Graph::chain(widths, activation)) {
    metadata["activation"] = name_in(activation_names, activation);
  } else {
    for (const Node& node : graph.nodes) {
      nodes_.insert(nodes_.end(),
                    {static_cast<int>(node.operation), static_cast<int>(node.activation),
                     node.source, node.other, node.first, node.inputs, node.units, node.layer});
      std::ranges::copy(node.constants, std::back_inserter(constants_));
    }
    add("nodes", {graph.size(), node_fields}, nodes_);
    add("constants", {std::ssize(constants_)}, constants_);
  }
  for (const auto& [low, high] : shape.ranges)
    ranges_.insert(ranges_.end(), {low, high});
  if (!ranges_.empty())
    others.push_back(io::tensor_part<double>("input_range", {graph.inputs, 2}, 0, ranges_));
}

Definition read_network(const io::TensorReader& file) {
  Definition definition;
  const Graph& graph = definition.graph = stored_graph(file);
  try {
    require_sound(graph);
  } catch (const Error& error) {
    file.fail_as_damaged(error.what());
  }
  definition.loss = stored_choice<Loss>(file, "loss", loss_names);
  ColumnScaling& inputs = definition.scaling.inputs = ColumnScaling::identity(graph.inputs);
  ColumnScaling& targets = definition.scaling.targets =
      ColumnScaling::identity(definition.target_width());
  inputs.origin = read_with_origin(file, "input_mean", inputs.mean, "input_origin");
  file.read("input_factor", {graph.inputs}, 0, std::span(inputs.factor));
  inputs.floor = read_any<double>(file, "input_floor", {graph.inputs});
  if (std::ranges::any_of(inputs.floor, [](double floor) { return floor < 0; }))
    file.fail_as_damaged("the floor of a feature is negative");
  const bool gives_quantities = definition.loss == Loss::squared;
  if (gives_quantities)
    targets.floor = read_any<double>(file, "output_floor", {graph.outputs()});
  const std::vector<int> starts = graph.layer_starts();
  for (std::size_t n = 0; n < starts.size(); ++n) {
    const Node& layer = graph.nodes[starts[n]];
    if (file.info(tensor_name(n, "weight")).elements() != layer.weights() ||
        file.info(tensor_name(n, "bias")).elements() != layer.units)
      file.fail_as_damaged("its layers do not fit together");
    const std::span values(definition.layers.emplace_back(layer.parameters()));
    file.read(tensor_name(n, "weight"), {layer.units, layer.inputs}, 0,
              values.first(layer.weights()));
    targets.origin =
        read_with_origin(file, tensor_name(n, "bias"), values.last(layer.units),
                         gives_quantities && starts[n] + 1 == graph.size() ? "output_origin" : "");
  }
  const std::vector bounds = read_any<double>(file, "input_range", {graph.inputs, 2});
  for (std::size_t at = 0; at < bounds.size(); at += 2)
    definition.ranges.emplace_back(bounds[at], bounds[at + 1]);
  return definition;
}

// Every exporter writes the field `ir_version` first. A header's length ends in zeros.
bool is_onnx(const io::Descriptor& file) {
  const std::string head = file.head(io::header_length_bytes);
  return io::format_named_in(file).empty() &&
         (file.name().ends_with(".onnx") || (head.starts_with('\x08') && head.back() != 0));
}

bool is_onnx(const std::string& path) {
  return is_onnx(io::open_input(path));
}

Network Network::load(const std::string& path) {
  io::Descriptor file = io::open_input(path);
  return Network(std::make_shared<Definition>(
      is_onnx(file) ? read_onnx(file) : read_network({std::move(file), model_format})));
}

} // namespace talus::network
