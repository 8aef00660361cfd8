#include <talus/logreg/model.hpp>

#include "core/kokkos/allocate.hpp"
#include "data/schema/encoding_tensors.hpp"
#include "logreg/model_data.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::logreg {

namespace {

constexpr io::FileFormat model_format{"logreg-model", 3};

std::vector<std::int64_t> shape_of_weights(const Schema& schema) {
  return schema.blocks() == 1 ? std::vector{schema.columns()}
                              : std::vector<std::int64_t>{schema.blocks(), schema.columns()};
}

std::vector<io::TensorPart> tensors_of(const ModelData& model) {
  return {io::tensor_part<double>("weights", shape_of_weights(model.schema), 0,
                                  elements_of(model.weights)),
          io::tensor_part<double>("intercept", {model.schema.blocks()}, 0,
                                  elements_of(model.intercepts))};
}

void write_model(const ModelData& model, const io::TensorTarget& target) {
  const Communicator self(MPI_COMM_SELF);
  const data::IdTensors classes(self, model.schema.classes, "class");
  const data::EncodingTensors encoding(self, *model.schema.encoding);
  std::vector<io::TensorPart> parts = tensors_of(model);
  io::Metadata metadata = model.metadata;
  classes.add_to(parts, metadata);
  encoding.add_to(parts, metadata);
  io::write_tensor_file(self, target, model_format, parts, metadata);
}

std::shared_ptr<const ModelData> read_model(const Context& context, const io::TensorFile& file) {
  const std::vector<std::string> classes = data::read_names(file, "class");
  if (classes.size() < 2)
    file.fail_as_damaged("it has fewer than two classes");
  const std::vector<std::int64_t>& shape = file.info("weights").shape;
  const Schema schema{
      classes,
      data::with_classes(data::read_encoding(file, shape.empty() ? 0 : shape.back()), classes)};
  if (shape != shape_of_weights(schema))
    file.fail_as_damaged("its weights do not fit its classes");
  const auto model = std::make_shared<ModelData>(
      context, schema, std::vector<double>(schema.point_length()), file.metadata());
  file.read("weights", shape, 0, elements_of(model->weights));
  file.read("intercept", {schema.blocks()}, 0, elements_of(model->intercepts));
  return model;
}

Model model_in(const Context& context, const io::TensorFile& file) {
  std::shared_ptr<const ModelData> model;
  context.agree([&] { model = read_model(context, file); });
  return Model(std::move(model));
}

} // namespace

Model::Data::Data(Context context, Schema schema, std::span<const double> point,
                  io::Metadata metadata)
    : context(std::move(context)), schema(std::move(schema)),
      weights("talus::logreg::weights", this->schema.blocks() * this->schema.columns()),
      intercepts("talus::logreg::intercepts", this->schema.blocks()),
      metadata(std::move(metadata)) {
  const std::size_t columns = this->schema.columns();
  for (std::size_t k = 0; k < intercepts.size(); ++k) {
    const std::span block = point.subspan(k * (columns + 1), columns + 1);
    std::ranges::copy(block.first(columns), weights.data() + k * columns);
    intercepts(k) = block.back();
  }
}

std::vector<double> Model::Data::point(std::int64_t columns) const {
  KOKKOS_EXPECTS(columns >= schema.columns());
  std::vector<double> point(schema.blocks() * (columns + 1));
  for (int k = 0; k < schema.blocks(); ++k) {
    std::copy_n(weights.data() + k * schema.columns(), schema.columns(), &point[k * (columns + 1)]);
    point[k * (columns + 1) + columns] = intercepts(k);
  }
  return point;
}

Model::Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

Model Model::load(const Context& context, const std::string& path) {
  return model_in(context, {communicator_of(context), path, model_format});
}

Model Model::from_bytes(const Context& context, std::string_view bytes) {
  return model_in(context, io::TensorFile::of_bytes(communicator_of(context), bytes, model_format));
}

Model Model::from_weights(const Context& context, std::span<const double> weights, double intercept,
                          const std::array<std::string, 2>& classes) {
  std::vector<double> point(weights.begin(), weights.end());
  point.push_back(intercept);
  const std::vector names(classes.begin(), classes.end());
  Model model(std::make_shared<Data>(
      context, Schema{names, data::with_classes({std::ssize(weights)}, names)}, point,
      io::Metadata()));
  communicator_of(context).require_same(
      "the model", fmt::format("{} {} {}", model.checksum(), classes[0], classes[1]));
  if (classes[0] == classes[1] ||
      !std::ranges::all_of(point, [](double x) { return std::isfinite(x); }))
    throw Error("a model needs finite weights, and two different classes");
  return model;
}

Model Model::with_context(const Context& context) const {
  auto data = std::make_shared<Data>(*data_);
  data->context = context;
  return Model(std::move(data));
}

void Model::save(const std::string& path) const {
  communicator_of(data_->context).on_root([&] { write_model(*data_, path); });
}

std::string Model::to_bytes() const {
  std::string bytes;
  write_model(*data_, &bytes);
  return bytes;
}

std::string Model::checksum() const {
  return io::checksum_of(Communicator(MPI_COMM_SELF), tensors_of(*data_));
}

HostVector<const double> Model::weights() const {
  return data_->weights;
}

HostVector<const double> Model::intercepts() const {
  return data_->intercepts;
}

const std::vector<std::string>& Model::classes() const {
  return data_->schema.classes;
}

std::vector<std::string> Model::feature_names() const {
  return data_->schema.encoding->feature_names();
}

SampleOptions Model::reading(SampleOptions options) const {
  options.encoding = data_->schema.encoding;
  return options;
}

} // namespace talus::logreg
