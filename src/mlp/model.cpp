#include <talus/mlp/model.hpp>

#include "core/kokkos/allocate.hpp"
#include "io/tensors/encoding_tensors.hpp"
#include "mlp/model_data.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace talus::mlp {
namespace {

constexpr io::FileFormat model_format{"mlp-model", 3};

std::string tensor_name(int layer, const char* part) {
  return fmt::format("layers.{}.{}", layer, part);
}

/// Every rank has all the values, and brings an even share of them.
io::TensorPart shared_out(const Communicator& comm, std::string name,
                          std::vector<std::int64_t> shape, const float* values) {
  const Range own = comm.share(io::TensorInfo{"", "", shape}.elements());
  return io::tensor_part<float>(std::move(name), std::move(shape), own.begin,
                                {values + own.begin, values + own.end});
}

std::vector<io::TensorPart> tensors_of(const Communicator& comm, const ModelData& model) {
  const Architecture& architecture = model.schema.architecture;
  const auto& widths = architecture.widths;
  std::vector parts{
      shared_out(comm, "input_mean", {widths[0]}, model.schema.scaling.inputs.mean.data()),
      shared_out(comm, "input_factor", {widths[0]}, model.schema.scaling.inputs.factor.data())};
  for (int layer = 0; layer < architecture.layers(); ++layer) {
    const float* values = model.layers[layer].data();
    parts.push_back(
        shared_out(comm, tensor_name(layer, "weight"), {widths[layer + 1], widths[layer]}, values));
    parts.push_back(shared_out(comm, tensor_name(layer, "bias"), {widths[layer + 1]},
                               values + architecture.weights(layer)));
  }
  return parts;
}

void write_model(const ModelData& model, const std::string& path) {
  const Communicator& comm = communicator_of(model.context);
  const io::IdTensors classes(comm, model.schema.classes, "class");
  const io::EncodingTensors encoding(comm, *model.schema.encoding, model.schema.feature_names);
  const io::IdTensors label(comm, std::vector{model.schema.label_column}, "label_column");
  std::vector<io::TensorPart> parts = tensors_of(comm, model);
  io::Metadata metadata = model.metadata;
  classes.add_to(parts, metadata);
  encoding.add_to(parts, metadata);
  label.add_to(parts, metadata);
  if (model.schema.first_index)
    metadata["first_index"] = std::to_string(*model.schema.first_index);
  metadata["layers"] = std::to_string(model.layers.size());
  metadata["activation"] = name_in(activation_names, model.schema.architecture.activation);
  metadata["loss"] = name_in(loss_names, model.schema.loss);
  const bool needs_3 = model.schema.has_several_labels() || model.schema.encoding->label_lists;
  io::write_tensor_file(comm, path, {model_format.name, needs_3 ? 3 : 2}, parts, metadata);
}

template <class Enum, class Names>
Enum stored_choice(const io::TensorFile& file, const std::string& stored, const Names& names) {
  const auto found = std::ranges::find(names, stored);
  if (found == names.end())
    file.fail_as_damaged("its activation or its loss is unknown");
  return static_cast<Enum>(found - names.begin());
}

void read_model(const io::TensorFile& file, const Communicator& self, ModelData& model) {
  Schema& schema = model.schema;
  schema.architecture.activation =
      stored_choice<Activation>(file, model.metadata["activation"], activation_names);
  schema.loss = stored_choice<Loss>(file, model.metadata["loss"], loss_names);
  if (model.metadata.contains("first_index"))
    schema.first_index = model.metadata["first_index"] == "0" ? 0 : 1;
  const auto length_of = [&](const std::string& name) {
    return static_cast<int>(file.info(name).elements());
  };
  auto& widths = schema.architecture.widths = {length_of("input_mean")};
  for (auto [name, values] : {std::pair{"input_mean", &schema.scaling.inputs.mean},
                              std::pair{"input_factor", &schema.scaling.inputs.factor}}) {
    values->resize(widths[0]);
    file.read(name, {widths[0]}, 0, std::span(*values));
  }
  for (int layer = 0; layer == 0 || std::to_string(layer) != model.metadata["layers"]; ++layer) {
    widths.push_back(length_of(tensor_name(layer, "bias")));
    if (widths[layer] < 1 || widths.back() < 1 ||
        file.info(tensor_name(layer, "weight")).elements() != schema.architecture.weights(layer))
      file.fail_as_damaged("its layers do not fit together");
    const auto& values =
        model.layers.emplace_back("talus::mlp::layer", schema.architecture.parameters(layer));
    const std::span all(values.data(), values.size());
    file.read(tensor_name(layer, "weight"), {widths[layer + 1], widths[layer]}, 0,
              all.first(all.size() - widths.back()));
    file.read(tensor_name(layer, "bias"), {widths[layer + 1]}, 0, all.last(widths.back()));
  }
  Encoding encoding =
      file.has("column_roles") ? io::read_encoding(file, widths[0]) : Encoding{widths[0]};
  if (!encoding.has_categories())
    schema.feature_names =
        io::read_ids(self, file, "feature", length_of("feature_id_offsets") > 1 ? widths[0] : 0)
            .own_names(self);
  schema.label_column = io::read_ids(self, file, "label_column", 1).own_names(self)[0];
  const std::array classes_by_loss{widths.back(), 2, 0};
  schema.classes =
      io::read_ids(self, file, "class", classes_by_loss.at(static_cast<std::size_t>(schema.loss)))
          .own_names(self);
  if (encoding.roles.empty() &&
      !schema.feature_names.empty()) { // as version 1 keeps a table of numbers
    encoding.roles = std::string(widths[0], io::kind_number) + static_cast<char>(io::kind_label);
    encoding.names = schema.feature_names;
    encoding.names.push_back(schema.label_column.empty() ? "label" : schema.label_column);
  }
  schema.encoding = io::with_classes(std::move(encoding), schema.classes);
  schema.scaling.targets = ColumnScaling::identity(schema.target_width());
}

} // namespace

Model::Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

Model Model::load(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  const io::TensorFile file(comm, path, model_format);
  auto model = std::make_shared<ModelData>(ModelData{context, {}, {}, file.metadata()});
  const Communicator self(MPI_COMM_SELF);
  comm.agree([&] { read_model(file, self, *model); });
  return Model(std::move(model));
}

Model Model::from_layers(const Context& context, const std::vector<LayerParameters>& layers,
                         Activation activation, const std::vector<std::string>& classes) {
  const int inputs = layers.empty() ? 0 : layers[0].weights.extent_int(1);
  auto model = std::make_shared<Data>(Data{context, {}, {}, {}});
  Schema& schema = model->schema;
  schema.architecture = {{inputs}, activation};
  schema.classes = classes;
  schema.scaling.inputs = ColumnScaling::identity(inputs);
  schema.encoding = io::with_classes({inputs}, classes);
  auto& widths = schema.architecture.widths;
  context.agree([&] {
    for (const auto& [weights, biases] : layers) {
      if (weights.size() == 0 || weights.extent_int(1) != widths.back() ||
          biases.size() != weights.extent(0))
        throw Error(fmt::format("layer {} needs weights for {} inputs, and a bias for each output",
                                model->layers.size(), widths.back()));
      widths.push_back(weights.extent_int(0));
      const auto& values =
          model->layers.emplace_back("talus::mlp::layer", weights.size() + biases.size());
      std::copy_n(biases.data(), biases.size(),
                  std::copy_n(weights.data(), weights.size(), values.data()));
      if (!all_finite(values))
        throw Error("a weight or a bias is not finite");
    }
    const bool binary = classes.size() == 2 && widths.back() == 1;
    if (layers.empty() || (!classes.empty() && !binary && std::ssize(classes) != widths.back()))
      throw Error("a network needs a layer, and an output for each class");
    if (std::set(classes.begin(), classes.end()).size() < classes.size())
      throw Error("a class is given twice");
    schema.loss = binary ? Loss::binary : Loss::cross_entropy;
    if (classes.empty())
      schema.loss = Loss::squared;
    schema.scaling.targets = ColumnScaling::identity(schema.target_width());
  });
  const Communicator self(MPI_COMM_SELF);
  communicator_of(context).require_same(
      "the network", fmt::format("{} {} {}", io::checksum_of(self, tensors_of(self, *model)),
                                 name_in(activation_names, activation), fmt::join(classes, " ")));
  return Model(std::move(model));
}

Model Model::with_context(const Context& context) const {
  auto data = std::make_shared<Data>(*data_);
  data->context = context;
  return Model(std::move(data));
}

void Model::save(const std::string& path) const {
  write_model(*data_, path);
}

std::string Model::checksum() const {
  const Communicator& comm = communicator_of(data_->context);
  return io::checksum_of(comm, tensors_of(comm, *data_));
}

const std::vector<int>& Model::widths() const {
  return data_->schema.architecture.widths;
}

const std::vector<std::string>& Model::classes() const {
  return data_->schema.classes;
}

Options Model::training(Options options) const {
  const Schema& schema = data_->schema;
  options.hidden.assign(widths().begin() + 1, widths().end() - 1);
  options.activation = schema.architecture.activation;
  options.loss = schema.loss;
  options.standardize = schema.is_standardized();
  return options;
}

SampleOptions Model::reading(SampleOptions options) const {
  options.encoding = data_->schema.encoding;
  if (options.label_column.empty() && options.encoding->roles.empty())
    options.label_column = data_->schema.label_column;
  options.unlabelled_columns = widths().front();
  options.trained_from = data_->schema.first_index;
  return options;
}

HostMatrix<const float> Model::weights(int layer) const {
  const HostMatrix<float> copy("talus::mlp::weights", widths().at(layer + 1), widths().at(layer));
  std::copy_n(data_->layers[layer].data(), copy.size(), copy.data());
  return copy;
}

HostVector<const float> Model::biases(int layer) const {
  const Architecture& architecture = data_->schema.architecture;
  return Kokkos::subview(data_->layers.at(layer),
                         std::pair(architecture.weights(layer), architecture.parameters(layer)));
}

} // namespace talus::mlp
