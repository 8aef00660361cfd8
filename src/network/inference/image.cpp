#include "network/inference/image.hpp"

#include "core/util/hash.hpp"
#include "core/util/range.hpp"
#include "network/graph/tangents.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

namespace talus::network {

template <class T>
Image::Table Image::add_table(const std::vector<T>& entries, int input_row) {
  const Table table{tables_.size(), static_cast<int>(entries.size()), input_row};
  std::ranges::copy(std::as_bytes(std::span(entries)), std::back_inserter(tables_));
  tables_.resize(round_up(std::ssize(tables_), line_floats * sizeof(float)));
  return table;
}

Image::Table Image::add_program(const Graph& graph, bool transposes) {
  Layout layout = lay_out(graph, Keep::needed);
  for (int n = 0; n < graph.size(); ++n) {
    const Node& node = graph.nodes[n];
    Step& step = layout.steps[n];
    if (!node.is_dense())
      continue;
    const int stride = transposes ? step.padded_units() : 0;
    const auto twin = std::ranges::find_if(placements_, [&](const Placement& earlier) {
      return node.layer != Node::fixed && nodes_[earlier.node].layer == node.layer &&
             earlier.stride == stride && earlier.has_biases == node.has_biases;
    });
    step.parameters = twin != placements_.end() ? twin->start : parameters_;
    if (twin != placements_.end())
      continue;
    placements_.push_back({static_cast<int>(nodes_.size()), node.inputs, node.units, parameters_,
                           stride, node.has_biases});
    nodes_.push_back(node);
    parameters_ +=
        round_up((node.inputs + std::int64_t{1}) * std::max(stride, node.units), line_floats);
  }
  return add_table(layout.steps, layout.input_row);
}

Image::Image(const Shape& shape) : prediction_width_(shape.prediction_width()), loss_(shape.loss) {
  packs_ = add_program(shape.graph, false);
  cells_ = add_program(shape.graph, true);
  tangents_ = add_program(with_direction(shape.graph), true);
  const auto& [features, targets] = shape.scaling;
  std::vector<detail::InputScaling> inputs(shape.graph.inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto [low, high] =
        shape.ranges.empty() ? std::pair(-HUGE_VAL, HUGE_VAL) : shape.ranges[i];
    inputs[i] = {features.origin_of(i), features.floor_of(i), low, high,
                 features.mean[i],      features.factor[i]};
  }
  inputs_ = add_table(inputs);
  std::vector<detail::OutputScaling> outputs(targets.mean.size());
  for (std::size_t k = 0; k < outputs.size(); ++k)
    outputs[k] = {1 / double{targets.factor[k]},
                  targets.origin_of(k) + targets.mean[k],
                  {targets.floor_of(k)}};
  outputs_ = add_table(outputs);
}

std::vector<std::byte> Image::bytes(const Definition& definition) const {
  std::vector<std::byte> block = tables_;
  block.resize(tables_.size() + parameters_ * sizeof(float));
  for (const Placement& placement : placements_) {
    const std::span values = definition.parameters_of(nodes_[placement.node]);
    for (std::int64_t at = 0; at < placement.count(); ++at)
      std::memcpy(&block[tables_.size() + placement.place_of(at) * sizeof(float)], &values[at],
                  sizeof(float));
  }
  return block;
}

detail::Evaluator Image::evaluator_at(const std::byte* block) const {
  const auto program = [&](const Table& table) {
    return detail::Program{reinterpret_cast<const Step*>(block + table.offset), table.size,
                           table.input_row};
  };
  return {program(packs_),
          program(cells_),
          program(tangents_),
          reinterpret_cast<const float*>(block + tables_.size()),
          reinterpret_cast<const detail::InputScaling*>(block + inputs_.offset),
          reinterpret_cast<const detail::OutputScaling*>(block + outputs_.offset),
          inputs_.size,
          prediction_width_,
          loss_};
}

std::uint64_t Image::graph_hash() const {
  std::string text =
      fmt::format("{} {} {} {} {} {} {}", static_cast<int>(loss_), packs_.size, packs_.input_row,
                  tangents_.size, tangents_.input_row, inputs_.size, tables_.size());
  for (const Node& node : nodes_)
    text += fmt::format(" {} {} {} {}", node.inputs, node.units, node.layer, node.constants);
  return hash_text(text);
}

} // namespace talus::network
