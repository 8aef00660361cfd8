#include "data/schema/encoding_tensors.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/text/words.hpp"
#include "mlp/scaling.hpp"
#include "network/inference/network_file.hpp"
#include "network/onnx/onnx.hpp"

#include <fmt/format.h>

namespace talus::mlp {
namespace {

using network::model_format;

/// Every rank has all the values, and brings an even share of them.
std::vector<io::TensorPart> shared_out(const Communicator& comm,
                                       std::vector<io::TensorPart> parts) {
  for (io::TensorPart& part : parts) {
    const Range own = comm.share(part.info.elements());
    const std::int64_t size = part.info.element_bytes();
    part.first = own.begin;
    part.bytes = part.bytes.subspan(own.begin * size, own.size() * size);
  }
  return parts;
}

network::NetworkTensors tensors_of(const ModelData& model) {
  std::vector<std::span<const float>> layers(model.layers.size());
  std::ranges::transform(model.layers, layers.begin(), elements_of<HostVector<float>>);
  return {model.schema, layers};
}

void write_model(const ModelData& model, const io::TensorTarget& target) {
  const Communicator& comm = communicator_of(model.context);
  const data::IdTensors classes(comm, model.schema.classes, "class");
  const data::EncodingTensors encoding(comm, *model.schema.encoding);
  const Encoding& columns = *model.schema.encoding;
  const bool names_label = !columns.names.empty() && columns.outputs.size() == 1;
  const data::IdTensors label(
      comm, std::vector{names_label ? columns.outputs[0] : columns.label_field}, "label_column");
  const network::NetworkTensors tensors = tensors_of(model);
  std::vector<io::TensorPart> parts = shared_out(comm, tensors.parameters);
  std::ranges::copy(shared_out(comm, tensors.others), std::back_inserter(parts));
  io::Metadata metadata = model.metadata;
  classes.add_to(parts, metadata);
  encoding.add_to(parts, metadata);
  label.add_to(parts, metadata);
  for (const auto& [key, value] : tensors.metadata)
    metadata[key] = value;
  io::write_tensor_file(comm, target, model_format, parts, metadata);
}

/// Version 1 keeps of a table only the names of its columns, or else the place of its label.
Encoding stored_encoding(const io::TensorFile& file, int inputs) {
  Encoding encoding = file.has("column_roles")
                          ? data::read_encoding(file, inputs)
                          : Encoding{.width = inputs, .has_first_conventions = true};
  if (const auto first = file.metadata().find("first_index"); first != file.metadata().end())
    encoding.first_index = first->second == "0" ? 0 : 1;
  const std::vector<std::string> names = data::read_names(file, "feature");
  const std::vector<std::string> label = data::read_names(file, "label_column");
  if (!encoding.roles.empty() || label.size() != 1)
    return encoding;
  if (std::cmp_not_equal(names.size(), inputs)) {
    encoding.label_field = label[0];
    return encoding;
  }
  encoding.roles = std::string(inputs, data::kind_number) + char{data::kind_label};
  encoding.names = names;
  encoding.names.push_back(label[0].empty() ? "label" : label[0]);
  return encoding;
}

/// With names, a table's columns are found by them. Without, they count in their order.
Encoding named_encoding(const network::Definition& definition) {
  Encoding encoding{.width = definition.graph.inputs, .outputs = definition.output_names};
  if (definition.input_names.empty())
    return encoding;
  encoding.names = definition.input_names;
  encoding.roles.assign(encoding.width, data::kind_number);
  for (int k = 0; k < definition.target_width(); ++k) {
    if (definition.target_width() > 1)
      encoding.label_order.push_back(std::ssize(encoding.roles));
    encoding.roles += char{data::kind_label};
    encoding.names.push_back(encoding.outputs.empty() ? "label" : encoding.outputs[k]);
  }
  return encoding;
}

/// Takes the layers out of the `definition` one by one, so that there is no second copy of all.
void fill_in(ModelData& model, network::Definition definition, Encoding encoding) {
  Schema& schema = model.schema;
  static_cast<network::Shape&>(schema) = definition;
  schema.set_graph(definition.graph);
  schema.classes = definition.classes;
  schema.encoding =
      with_origins(*data::with_classes(std::move(encoding), schema.classes), schema.scaling.inputs);
  for (std::vector<float>& stored : definition.layers) {
    const std::vector<float> layer = std::move(stored);
    std::ranges::copy(layer, model.layers.emplace_back("talus::mlp::layer", layer.size()).data());
  }
}

Model model_in(const Context& context, const io::TensorFile& file) {
  auto model = std::make_shared<ModelData>(ModelData{context, {}, {}, file.metadata()});
  context.agree([&] {
    const Communicator self(MPI_COMM_SELF);
    network::Definition definition = network::read_network(file);
    const std::array classes_by_loss{definition.graph.outputs(), 2, 0};
    definition.classes =
        data::read_ids(self, file, "class",
                       classes_by_loss.at(static_cast<std::size_t>(definition.loss)))
            .own_names(self);
    Encoding encoding = stored_encoding(file, definition.graph.inputs);
    fill_in(*model, std::move(definition), std::move(encoding));
  });
  return Model(std::move(model));
}

} // namespace

Model Model::load(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  io::Descriptor file = io::open_on_all_ranks(comm, path, path);
  bool is_onnx = false;
  comm.agree([&] { is_onnx = network::is_onnx(file); });
  if (!is_onnx)
    return model_in(context, {comm, std::move(file), model_format});
  auto model = std::make_shared<ModelData>(ModelData{context, {}, {}, {}});
  comm.agree([&] {
    const network::Definition definition = network::read_onnx(file);
    fill_in(*model, definition, named_encoding(definition));
  });
  return Model(std::move(model));
}

Model Model::from_bytes(const Context& context, std::string_view bytes) {
  return model_in(context, io::TensorFile::of_bytes(communicator_of(context), bytes, model_format));
}

void require_model_name(const std::string& path) {
  if (io::fold_case(path).ends_with(".onnx"))
    throw OptionError(path +
                      ": a model is saved as safetensors; give it such a name, and export it "
                      "to ONNX afterwards");
}

void Model::save(const std::string& path) const {
  require_model_name(path);
  write_model(*data_, path);
}

void Model::export_onnx(const std::string& path) const {
  communicator_of(data_->context).on_root([&] {
    const Schema& schema = data_->schema;
    network::Definition definition = definition_of(*data_);
    if (!schema.encoding->names.empty())
      definition.input_names = feature_names();
    definition.output_names = schema.encoding->outputs;
    definition.classes = schema.classes;
    const std::string bytes = network::onnx_bytes(definition);
    io::OutputFile file(path);
    file.descriptor().write(bytes);
    file.commit();
  });
}

std::string Model::to_bytes() const {
  std::string bytes;
  write_model(*data_, &bytes);
  return bytes;
}

std::string Model::checksum() const {
  const Communicator& comm = communicator_of(data_->context);
  return io::checksum_of(comm, shared_out(comm, tensors_of(*data_).parameters));
}

} // namespace talus::mlp
