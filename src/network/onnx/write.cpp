#include "network/onnx/onnx.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <onnx/onnx_pb.h>

namespace talus::network {
namespace {

/// Each call adds to the graph, and returns the name of its result.
class Exporter {
public:
  using Name = std::string;
  using Stored = ONNX_NAMESPACE::TensorProto;

  Exporter(const Definition& definition, ONNX_NAMESPACE::GraphProto& graph)
      : definition_(definition), graph_(graph) {}

  void run() {
    graph_.set_name("network");
    describe(*graph_.add_input(), "input", definition_.graph.inputs);
    describe(*graph_.add_output(), "output", definition_.prediction_width());
    values_ = {scaled("input", definition_.scaling.inputs)};
    for (const Node& node : definition_.graph.nodes)
      values_.push_back(activated(node.activation, result_of(node)));
    finish(values_.back());
    graph_.mutable_node()->rbegin()->set_output(0, "output");
  }

private:
  static void describe(ONNX_NAMESPACE::ValueInfoProto& value, const char* name, int width) {
    value.set_name(name);
    auto& type = *value.mutable_type()->mutable_tensor_type();
    type.set_elem_type(Stored::FLOAT);
    type.mutable_shape()->add_dim()->set_dim_param("rows");
    type.mutable_shape()->add_dim()->set_dim_value(width);
  }

  template <class T>
  Name constant(std::span<const T> numbers, std::initializer_list<std::int64_t> shape) {
    Stored& tensor = *graph_.add_initializer();
    tensor.set_name(fmt::format("c{}", graph_.initializer_size()));
    tensor.set_data_type(std::is_same_v<T, float> ? Stored::FLOAT : Stored::INT64);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    tensor.set_raw_data(numbers.data(), numbers.size_bytes());
    return tensor.name();
  }
  Name row(const std::vector<float>& numbers) {
    return constant<float>(numbers, {1, std::ssize(numbers)});
  }
  Name index(std::int64_t number) { return constant<std::int64_t>({&number, 1}, {1}); }

  /// `attribute` has the value 1, which is the only one that is needed.
  Name apply(const char* type, const std::vector<Name>& inputs, const char* attribute = nullptr) {
    auto& node = *graph_.add_node();
    node.set_op_type(type);
    for (const Name& input : inputs)
      node.add_input(input);
    node.add_output(fmt::format("v{}", graph_.node_size()));
    if (attribute != nullptr) {
      auto& own = *node.add_attribute();
      own.set_name(attribute);
      own.set_type(ONNX_NAMESPACE::AttributeProto::INT);
      own.set_i(1);
    }
    return node.output(0);
  }

  Name where_positive(const Name& condition, const Name& then, const Name& otherwise) {
    return apply("Where", {apply("Greater", {condition, row({0})}), then, otherwise});
  }

  /// 1 for each column that is a logarithm.
  static std::vector<float> logarithms_in(const ColumnScaling& scaling) {
    std::vector<float> marks(scaling.floor.size());
    std::ranges::transform(scaling.floor, marks.begin(), [](double x) { return x > 0 ? 1 : 0; });
    return marks;
  }

  Name scaled(Name x, const ColumnScaling& scaling) {
    if (!scaling.floor.empty()) {
      std::vector<float> floors(scaling.floor.begin(), scaling.floor.end());
      for (float& floor : floors)
        floor = std::max(floor, std::numeric_limits<float>::min());
      const Name logarithm = apply("Log", {apply("Max", {x, row(floors)})});
      x = where_positive(row(logarithms_in(scaling)), logarithm, x);
    }
    std::vector<float> means = scaling.mean;
    if (!scaling.origin.empty()) {
      const std::vector<float> rounded(scaling.origin.begin(), scaling.origin.end());
      for (std::size_t i = 0; i < means.size(); ++i)
        means[i] = static_cast<float>(scaling.origin[i] - rounded[i] + means[i]);
      x = apply("Sub", {x, row(rounded)});
    }
    return apply("Mul", {apply("Sub", {x, row(means)}), row(scaling.factor)});
  }

  /// What follows from constants alone has one row, which Concat does not repeat.
  Name with_rows(int value) {
    if (has_rows_[value])
      return values_[value];
    const Name column = apply("Slice", {"input", index(0), index(1), index(1)});
    return where_positive(column, values_[value], values_[value]);
  }

  Name result_of(const Node& node) {
    has_rows_.push_back(
        std::ranges::any_of(node.operands(), [&](int value) { return bool(has_rows_[value]); }));
    const Name a = values_[node.source];
    const Name b = values_[node.other];
    if (node.is_dense()) {
      const std::span all = definition_.parameters_of(node);
      if (node.is_constant())
        return row({all.begin(), all.end()});
      const Name weights = constant(all.first(node.weights()), {node.units, node.inputs});
      return apply("Gemm", {a, weights, constant(all.last(node.units), {node.units})}, "transB");
    }
    if (node.operation == Operation::copy)
      return apply("Slice", {a, index(node.first), index(node.first + node.units), index(1)});
    if (node.operation == Operation::gate)
      return where_positive(a, b, row({0}));
    if (node.operation == Operation::concatenate) {
      has_rows_.back() = true;
      return apply("Concat", {with_rows(node.source), with_rows(node.other)}, "axis");
    }
    constexpr std::array types{"",    "",    "Exp", "Log", "Sqrt", "Erf", "",
                               "Add", "Sub", "Mul", "Div", "Max",  "Min"};
    return apply(types.at(static_cast<std::size_t>(node.operation)),
                 node.is_binary() ? std::vector{a, b} : std::vector{a});
  }

  Name activated(Activation kind, const Name& z) {
    if (kind == Activation::identity)
      return z;
    constexpr std::array types{"Relu", "Tanh", "Gelu", "", "Sigmoid", "Softplus", "Sigmoid"};
    Name y = apply(types.at(static_cast<std::size_t>(kind)), {z});
    return kind == Activation::silu ? apply("Mul", {z, y}) : y;
  }

  Name finish(Name y) {
    if (definition_.has_several_labels())
      return apply("Sigmoid", {y});
    if (definition_.loss == Loss::binary) // the log odds of the second class
      y = apply("Mul", {y, row({0, 1})});
    if (definition_.loss != Loss::squared)
      return apply("Softmax", {y}, "axis");
    const ColumnScaling& scaling = definition_.scaling.targets;
    if (!scaling.origin.empty())
      y = apply("Add", {y, row({scaling.origin.begin(), scaling.origin.end()})});
    std::vector<float> halves(scaling.floor.size()); // of the units of signed logarithms
    std::ranges::transform(scaling.floor, halves.begin(),
                           [](double x) { return std::max(0.0, -x / 2); });
    if (std::ranges::count(halves, 0) < std::ssize(halves)) {
      const Name x = where_positive(row(halves), y, row(std::vector<float>(halves.size())));
      const Name twice = apply("Sub", {apply("Exp", {x}), apply("Exp", {apply("Neg", {x})})});
      y = where_positive(row(halves), apply("Mul", {twice, row(halves)}), y);
    }
    const std::vector<float> marks = logarithms_in(scaling);
    if (std::ranges::count(marks, 0) > 0)
      return where_positive(row(marks), apply("Exp", {apply("Mul", {y, row(marks)})}), y);
    return marks.empty() ? y : apply("Exp", {y});
  }

  const Definition& definition_;
  ONNX_NAMESPACE::GraphProto& graph_;
  std::vector<Name> values_;
  std::vector<bool> has_rows_ = {true};
};

} // namespace

std::string onnx_bytes(const Definition& definition) {
  ONNX_NAMESPACE::ModelProto model;
  const bool has_gelu =
      std::ranges::count(definition.graph.nodes, Activation::gelu, &Node::activation) > 0;
  model.set_ir_version(has_gelu ? 9 : 7);
  model.add_opset_import()->set_version(has_gelu ? 20 : 13);
  model.set_producer_name("Talus");
  Exporter(definition, *model.mutable_graph()).run();
  const nlohmann::json facts{{"inputs", definition.input_names},
                             {"ranges", definition.ranges},
                             {"outputs", definition.output_names},
                             {"classes", definition.classes}};
  auto& entry = *model.add_metadata_props();
  entry.set_key(onnx_metadata_key);
  entry.set_value(facts.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  if (std::cmp_greater(model.ByteSizeLong(), std::numeric_limits<int>::max()))
    throw Error("the network is larger than the 2 GB that an ONNX file can hold");
  return model.SerializeAsString();
}

} // namespace talus::network
