#include "core/kokkos/allocate.hpp"
#include "data/schema/encoding_tensors.hpp"
#include "mlp/scaling.hpp"

#include <fmt/format.h>

namespace talus::mlp {
namespace {

constexpr io::FileFormat model_format{"mlp-model", 4};

std::string tensor_name(int layer, const char* part) {
  return fmt::format("layers.{}.{}", layer, part);
}

/// Every rank has all the values, and brings an even share of them.
template <class T>
io::TensorPart shared_out(const Communicator& comm, std::string name,
                          std::vector<std::int64_t> shape, const T* values) {
  const Range own = comm.share(io::TensorInfo{"", "", shape}.elements());
  return io::tensor_part<T>(std::move(name), std::move(shape), own.begin,
                            {values + own.begin, values + own.end});
}

/// The numbers of a model, as its file has them. Means and biases that have an origin are stored as
/// the sums in double precision, so that one formula serves every model.
class ModelTensors {
public:
  ModelTensors(const Communicator& comm, const ModelData& model) : comm_(comm) {
    const auto& [inputs, targets] = model.schema.scaling;
    const Architecture& architecture = model.schema.architecture;
    const auto& widths = architecture.widths;
    add_with_origin("input_mean", inputs.mean, "input_origin", inputs.origin);
    parts.push_back(shared_out(comm, "input_factor", {widths[0]}, inputs.factor.data()));
    for (int layer = 0; layer < architecture.layers(); ++layer) {
      const std::span<const float> values = elements_of(model.layers[layer]);
      parts.push_back(shared_out(comm, tensor_name(layer, "weight"),
                                 {widths[layer + 1], widths[layer]}, values.data()));
      add_with_origin(tensor_name(layer, "bias"), values.last(widths[layer + 1]), "output_origin",
                      std::span(targets.origin)
                          .first(layer + 1 == architecture.layers() ? targets.origin.size() : 0));
    }
  }

  std::vector<io::TensorPart> parts; ///< they point into this object and into the model

private:
  void add_with_origin(const std::string& name, std::span<const float> values,
                       const std::string& origin_name, std::span<const double> origin) {
    if (origin.empty()) {
      parts.push_back(shared_out(comm_, name, {std::ssize(values)}, values.data()));
      return;
    }
    std::vector<double>& sums = sums_.emplace_back(values.size());
    std::ranges::transform(origin, values, sums.begin(), std::plus());
    parts.push_back(shared_out(comm_, name, {std::ssize(sums)}, sums.data()));
    parts.push_back(shared_out(comm_, origin_name, {std::ssize(origin)}, origin.data()));
  }

  const Communicator& comm_;
  std::vector<std::vector<double>> sums_;
};

/// Undoes `ModelTensors::add_with_origin`, and returns any origin.
std::vector<double> read_with_origin(const io::TensorFile& file, const std::string& name,
                                     std::span<float> values, const std::string& origin_name) {
  if (!file.has(origin_name)) {
    file.read(name, {std::ssize(values)}, 0, values);
    return {};
  }
  std::vector<double> sums(values.size());
  std::vector<double> origin(values.size());
  file.read(name, {std::ssize(sums)}, 0, std::span(sums));
  file.read(origin_name, {std::ssize(origin)}, 0, std::span(origin));
  std::ranges::transform(sums, origin, values.begin(),
                         [](double sum, double part) { return static_cast<float>(sum - part); });
  return origin;
}

void write_model(const ModelData& model, const io::TensorTarget& target) {
  const Communicator& comm = communicator_of(model.context);
  const data::IdTensors classes(comm, model.schema.classes, "class");
  const data::EncodingTensors encoding(comm, *model.schema.encoding);
  const Encoding& columns = *model.schema.encoding;
  const bool names_label = !columns.names.empty() && columns.outputs.size() == 1;
  const data::IdTensors label(
      comm, std::vector{names_label ? columns.outputs[0] : columns.label_field}, "label_column");
  ModelTensors tensors(comm, model);
  std::vector<io::TensorPart>& parts = tensors.parts;
  io::Metadata metadata = model.metadata;
  classes.add_to(parts, metadata);
  encoding.add_to(parts, metadata);
  label.add_to(parts, metadata);
  metadata["layers"] = std::to_string(model.layers.size());
  metadata["activation"] = name_in(activation_names, model.schema.architecture.activation);
  metadata["loss"] = name_in(loss_names, model.schema.loss);
  io::write_tensor_file(comm, target, model_format, parts, metadata);
}

template <class Enum, class Names>
Enum stored_choice(const io::TensorFile& file, const std::string& stored, const Names& names) {
  const auto found = std::ranges::find(names, stored);
  if (found == names.end())
    file.fail_as_damaged("its activation or its loss is unknown");
  return static_cast<Enum>(found - names.begin());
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

void read_model(const io::TensorFile& file, const Communicator& self, ModelData& model) {
  Schema& schema = model.schema;
  schema.architecture.activation =
      stored_choice<Activation>(file, model.metadata["activation"], activation_names);
  schema.loss = stored_choice<Loss>(file, model.metadata["loss"], loss_names);
  const auto length_of = [&](const std::string& name) {
    return static_cast<int>(file.info(name).elements());
  };
  auto& widths = schema.architecture.widths = {length_of("input_mean")};
  ColumnScaling& inputs = schema.scaling.inputs = ColumnScaling::identity(widths[0]);
  inputs.origin = read_with_origin(file, "input_mean", inputs.mean, "input_origin");
  file.read("input_factor", {widths[0]}, 0, std::span(inputs.factor));
  std::vector<double> output_origin;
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
    const bool gives_quantities =
        std::to_string(layer + 1) == model.metadata["layers"] && schema.loss == Loss::squared;
    output_origin = read_with_origin(file, tensor_name(layer, "bias"), all.last(widths.back()),
                                     gives_quantities ? "output_origin" : "");
  }
  Encoding encoding = stored_encoding(file, widths[0]);
  const std::array classes_by_loss{widths.back(), 2, 0};
  schema.classes =
      data::read_ids(self, file, "class", classes_by_loss.at(static_cast<std::size_t>(schema.loss)))
          .own_names(self);
  schema.encoding = with_origins(*data::with_classes(std::move(encoding), schema.classes), inputs);
  schema.scaling.targets = ColumnScaling::identity(schema.target_width(), output_origin);
}

Model model_in(const Context& context, const io::TensorFile& file) {
  auto model = std::make_shared<ModelData>(ModelData{context, {}, {}, file.metadata()});
  context.agree([&] { read_model(file, Communicator(MPI_COMM_SELF), *model); });
  return Model(std::move(model));
}

} // namespace

Model Model::load(const Context& context, const std::string& path) {
  return model_in(context, {communicator_of(context), path, model_format});
}

Model Model::from_bytes(const Context& context, std::string_view bytes) {
  return model_in(context, io::TensorFile::of_bytes(communicator_of(context), bytes, model_format));
}

void Model::save(const std::string& path) const {
  write_model(*data_, path);
}

std::string Model::to_bytes() const {
  std::string bytes;
  write_model(*data_, &bytes);
  return bytes;
}

std::string Model::checksum() const {
  const Communicator& comm = communicator_of(data_->context);
  return io::checksum_of(comm, ModelTensors(comm, *data_).parts);
}

} // namespace talus::mlp
