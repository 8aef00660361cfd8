#include "network/onnx/onnx.hpp"

#include "core/files/paths.hpp"
#include "core/files/shown.hpp"
#include "network/graph/simplify.hpp"
#include "network/onnx/operators.hpp"

#include <talus/core/error.hpp>
#include <talus/core/option_table.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <onnx/onnx_pb.h>

#include <cstring>
#include <set>

namespace talus::network {
namespace {

using namespace onnx_import;
namespace fs = std::filesystem;
using Proto = ONNX_NAMESPACE::TensorProto;

// A few bytes can ask for any amount of memory and work.
constexpr std::int64_t most_numbers = std::int64_t{1} << 27;
constexpr int most_nodes = 10'000;
constexpr std::int64_t most_inputs = 1 << 20;

/// The bytes of a tensor that lie in a file beside the `model`.
std::string external_bytes(const Proto& tensor, const std::string& model, std::int64_t size) {
  std::map<std::string, std::string> entries{{"offset", "0"}};
  for (const auto& entry : tensor.external_data())
    entries[entry.key()] = entry.value();
  const fs::path location = fs::path(entries["location"]).lexically_normal();
  if (location.empty() || location.is_absolute() || *location.begin() == ".." ||
      printable(location.string(), "") != location.string())
    throw Error(fmt::format("its weights are in {}, which is not within its folder",
                            io::shown(entries["location"])));
  const io::Descriptor file = io::open_input(fs::path(model).parent_path() / location);
  const std::int64_t offset = parse_option<std::int64_t>(entries["offset"]).value_or(-1);
  if (offset < 0 || offset > file.size() - size)
    throw Error(fmt::format("its weights in {} are truncated", file.name()));
  std::string bytes(size, '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

template <class T, class Field>
Tensor typed_tensor(const Proto& tensor, const Field& field, const std::string& model) {
  const Tensor empty{{tensor.dims().begin(), tensor.dims().end()}};
  require(empty.size() <= most_numbers, "a tensor is too large");
  const std::string bytes = tensor.data_location() == Proto::EXTERNAL
                                ? external_bytes(tensor, model, empty.size() * sizeof(T))
                                : tensor.raw_data();
  std::vector<double> numbers(field.begin(), field.end());
  for (std::size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    T number{};
    std::memcpy(&number, &bytes[at], sizeof number);
    numbers.push_back(static_cast<double>(number));
  }
  return Tensor::of(empty.shape, std::move(numbers), std::is_integral_v<T>);
}

Tensor tensor_of(const Proto& tensor, const std::string& model) {
  switch (tensor.data_type()) {
  case Proto::FLOAT:
    return typed_tensor<float>(tensor, tensor.float_data(), model);
  case Proto::DOUBLE:
    return typed_tensor<double>(tensor, tensor.double_data(), model);
  case Proto::INT64:
    return typed_tensor<std::int64_t>(tensor, tensor.int64_data(), model);
  case Proto::INT32:
    return typed_tensor<std::int32_t>(tensor, tensor.int32_data(), model);
  case Proto::BOOL:
    return typed_tensor<std::uint8_t>(tensor, tensor.int32_data(), model);
  default:
    throw Error(
        fmt::format("the tensor {} has the type {}; export it in single or double precision",
                    io::shown(tensor.name()), Proto::DataType_Name(tensor.data_type())));
  }
}

class Importer {
public:
  Importer(const ONNX_NAMESPACE::GraphProto& source, std::string path)
      : source_(source), path_(std::move(path)) {}

  Definition run() {
    require_known_operators();
    for (const Proto& tensor : source_.initializer())
      define(tensor.name(), tensor_of(tensor, path_));
    add_inputs();
    for (const auto& node : source_.node())
      add_node(node);
    std::vector<Tensor> outputs;
    std::vector<std::string> names;
    for (const auto& output : source_.output()) {
      const Value value = named(output.name()).in(graph_);
      outputs.push_back(Tensor::of({value.width()}, value));
      names.push_back(output.name());
    }
    require(!outputs.empty(), "it has no output");
    const Value all = joined(graph_, outputs, 0).value;
    Definition definition = simplified(graph_, all.index, loss_);
    if (names.size() > 1 && std::ssize(names) == all.width())
      definition.output_names = names;
    return definition;
  }

private:
  /// Whether it turns the network's scores into probabilities.
  bool is_final_softmax(const ONNX_NAMESPACE::NodeProto& node) const {
    return node.op_type() == "Softmax" && &node == &*source_.node().rbegin() &&
           source_.output_size() == 1 && node.output_size() == 1 &&
           node.output(0) == source_.output(0).name();
  }

  void require_known_operators() const {
    std::set<std::string> unknown;
    for (const auto& node : source_.node())
      if (!node.domain().empty() && node.domain() != "ai.onnx")
        unknown.insert(io::shown(node.domain() + "." + node.op_type()));
      else if (!knows_operator(node.op_type()))
        unknown.insert(io::shown(node.op_type()));
    if (!unknown.empty())
      throw Error(fmt::format("Talus does not have the operator{} {}",
                              unknown.size() > 1 ? "s" : "", fmt::join(unknown, ", ")));
  }

  const Tensor& named(const std::string& name) const {
    if (!tensors_.contains(name))
      throw Error(fmt::format("nothing gives the tensor {}", io::shown(name)));
    return tensors_.at(name);
  }

  void define(const std::string& name, Tensor tensor) {
    numbers_ += tensor.is_known() && tensor.numbers.use_count() == 1 ? tensor.size() : 0;
    for (; counted_ < graph_.size(); ++counted_)
      numbers_ += graph_.nodes[counted_].parameters();
    require(numbers_ <= 2 * most_numbers && graph_.size() <= most_nodes && tensor.rank() <= 8,
            "it is too large; Talus takes small networks");
    tensors_[name] = std::move(tensor);
  }

  /// Several inputs stand side by side. One axis of a fixed length is a single row.
  void add_inputs() {
    std::vector<std::pair<std::string, Tensor>> inputs;
    for (const auto& input : source_.input()) {
      if (tensors_.contains(input.name()))
        continue;
      const auto& type = input.type().tensor_type();
      Tensor tensor;
      for (const auto& extent : type.shape().dim())
        tensor.shape.push_back(extent.dim_value() > 0 ? extent.dim_value() : any_rows);
      if (tensor.rank() > 1)
        batch_ = std::max<std::int64_t>(0, std::exchange(tensor.shape[0], any_rows));
      if (!type.has_shape() || std::ranges::count(tensor.shape, any_rows) > 1 ||
          std::ranges::count(tensor.shape, 1) < tensor.rank() - 2 ||
          (type.elem_type() != Proto::FLOAT && type.elem_type() != Proto::DOUBLE))
        throw Error(fmt::format("the input {} must be floats, in rows x a fixed number of features",
                                io::shown(input.name())));
      require(tensor.size() <= most_inputs - graph_.inputs, "it has too many inputs");
      graph_.inputs += static_cast<int>(tensor.size());
      inputs.emplace_back(input.name(), tensor);
    }
    require(!inputs.empty(), "it has no input");
    for (int first = 0; const auto& [name, tensor] : inputs) {
      const auto count = static_cast<int>(tensor.size());
      define(name, Tensor::of(tensor.shape, Value{&graph_}.slice(first, count)));
      first += count;
    }
  }

  Call call_of(const ONNX_NAMESPACE::NodeProto& node) {
    Call call{graph_, batch_};
    call.outputs = node.output_size();
    require(call.outputs > 0, "it has no output");
    for (const std::string& name : node.input())
      call.inputs.push_back(name.empty() ? std::nullopt : std::optional(named(name)));
    for (const auto& own : node.attribute()) {
      const auto add = [&](Extents shape, std::vector<double> numbers, bool is_whole) {
        call.attributes[own.name()] = Tensor::of(std::move(shape), std::move(numbers), is_whole);
      };
      using Attribute = ONNX_NAMESPACE::AttributeProto;
      if (own.type() == Attribute::FLOAT)
        add({}, {own.f()}, false);
      else if (own.type() == Attribute::INT)
        add({}, {static_cast<double>(own.i())}, true);
      else if (own.type() == Attribute::FLOATS)
        add({own.floats_size()}, {own.floats().begin(), own.floats().end()}, false);
      else if (own.type() == Attribute::INTS)
        add({own.ints_size()}, {own.ints().begin(), own.ints().end()}, true);
      else if (own.type() == Attribute::TENSOR)
        call.attributes[own.name()] = tensor_of(own.t(), path_);
      else
        call.words[own.name()] = own.s();
    }
    return call;
  }

  std::vector<Tensor> results_of(const ONNX_NAMESPACE::NodeProto& node) {
    const Call call = call_of(node);
    if (!is_final_softmax(node))
      return apply_operator(node.op_type(), call);
    require(call[0].shape[call[0].axis_of_units(call.integer("axis", -1))] > 1,
            "it needs at least two classes");
    loss_ = Loss::cross_entropy;
    return {call[0]};
  }

  void add_node(const ONNX_NAMESPACE::NodeProto& node) try {
    for (int n = 0; Tensor & result : results_of(node))
      if (n < node.output_size())
        define(node.output(n++), std::move(result));
  } catch (const Error& error) {
    throw Error(fmt::format("Talus cannot take the {} that gives {}: {}", node.op_type(),
                            io::shown(node.output_size() > 0 ? node.output(0) : ""), error.what()));
  }

  const ONNX_NAMESPACE::GraphProto& source_;
  std::string path_;
  Graph graph_;
  Loss loss_ = Loss::squared;
  std::map<std::string, Tensor> tensors_;
  std::int64_t batch_ = 0;
  std::int64_t numbers_ = 0; // that are held so far
  int counted_ = 0;          // nodes, among those numbers
};

/// What no longer fits, since another tool has changed the graph, is left out.
void read_metadata(const std::string& text, Definition& definition) try {
  const auto json = nlohmann::json::parse(text);
  const auto take = [&]<class T>(const char* key, T& list, std::int64_t length) {
    if (json.contains(key) && std::cmp_equal(json[key].size(), length))
      list = json[key].get<T>();
  };
  take("inputs", definition.input_names, definition.graph.inputs);
  take("ranges", definition.ranges, definition.graph.inputs);
  take("outputs", definition.output_names, definition.target_width());
  take("classes", definition.classes, std::ssize(definition.classes));
  require(std::set(definition.classes.begin(), definition.classes.end()).size() ==
              definition.classes.size(),
          "a class is given twice");
} catch (const nlohmann::json::exception&) {
  throw Error("the file is damaged: its metadata is malformed");
}

Definition definition_in(const io::Descriptor& file) {
  ONNX_NAMESPACE::ModelProto model;
  require(file.size() <= most_numbers * std::int64_t{sizeof(double)},
          "the file is too large; Talus takes small networks");
  require(model.ParseFromString(file.head(file.size())) && model.has_graph() &&
              model.opset_import_size() > 0,
          "the file is damaged, or is not ONNX");
  for (const auto& set : model.opset_import()) // before which broadcasting had other rules
    require(!set.domain().empty() || set.version() >= 7, "its opset is older than 7");
  Definition definition = Importer(model.graph(), file.name()).run();
  require_sound(definition.graph);
  const ColumnScaling& inputs = definition.scaling.inputs;
  require(std::ranges::all_of(definition.layers, all_finite) && all_finite(inputs.mean) &&
              all_finite(inputs.factor),
          "a weight or a bias is not finite");
  for (int k = 0; k < definition.graph.outputs() && definition.loss != Loss::squared; ++k)
    definition.classes.push_back(std::to_string(k));
  for (const auto& entry : model.metadata_props())
    if (entry.key() == onnx_metadata_key)
      read_metadata(entry.value(), definition);
  return definition;
}

} // namespace

Definition read_onnx(const io::Descriptor& file) try {
  return definition_in(file);
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}", file.name(), error.what()));
}

} // namespace talus::network
