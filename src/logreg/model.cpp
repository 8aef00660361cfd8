#include <talus/logreg/model.hpp>

#include "core/kokkos/profiling.hpp"
#include "data/samples/labels.hpp"
#include "data/schema/encoding_tensors.hpp"
#include "logreg/kernels/rows.hpp"
#include "logreg/kernels/softmax.hpp"
#include "logreg/metrics.hpp"
#include "logreg/model_data.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus::logreg {

Dataset Schema::admit(const Communicator& comm, const Dataset& data) const {
  data::require_consistent(comm, data);
  data::require_same_features(*encoding, data.encoding.get(), data.source);
  if (!data.open_ended && data.columns() != encoding->width)
    throw Error(fmt::format("{}: there are {} features, but training had {}", data.source,
                            data.columns(), encoding->width));
  Dataset admitted = data.labels ? data::with_coded_labels(comm, data, classes) : data;
  admitted.weights.reset();
  return admitted;
}

void fail_on_scores(const std::string& source) {
  throw Error(
      fmt::format("{}: a score is not finite, so a feature is not, or is far too large", source));
}

void require_finite_scores(const HostVector<const double>& scores, const std::string& source) {
  if (!std::all_of(scores.data(), scores.data() + scores.size(),
                   [](double x) { return std::isfinite(x); }))
    fail_on_scores(source);
}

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

void write_model(const ModelData& model, const std::string& path) {
  const Communicator self(MPI_COMM_SELF);
  const data::IdTensors classes(self, model.schema.classes, "class");
  const data::EncodingTensors encoding(self, *model.schema.encoding);
  std::vector<io::TensorPart> parts = tensors_of(model);
  io::Metadata metadata = model.metadata;
  classes.add_to(parts, metadata);
  encoding.add_to(parts, metadata);
  const int version = model.schema.blocks() == 1 ? 2 : 3; // the lowest that can hold it
  io::write_tensor_file(self, path, {model_format.name, version}, parts, metadata);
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

/// For labelled rows or not. Collective.
Predictions predict_softmax(const ModelData& model, const Dataset& rows,
                            const Vector<const double>& point) {
  const Communicator& comm = communicator_of(model.context);
  Predictions result;
  std::array<double, 3> sums{0, 0, static_cast<double>(rows.rows())};
  comm.agree([&] {
    Softmax softmax(model.context, rows, model.schema.columns(), model.schema.blocks());
    const Matrix<double> scores = softmax.score(point);
    result.scores = allocate<HostVector<double>>("talus::logreg::scores", scores.size());
    copy_and_wait(model.context.space(), result.scores,
                  Vector<double>(scores.data(), scores.size()));
    require_finite_scores(result.scores, rows.source);
    if (rows.labels) {
      const auto [loss, correct] = softmax.settle();
      sums = {loss, correct, sums[2]};
    }
  });
  comm.sum_each(sums);
  if (rows.labels && sums[2] > 0)
    result.metrics = {sums[0] / sums[2], sums[1] / sums[2], std::nullopt};
  return result;
}

Predictions predict_log_odds(const ModelData& model, const Dataset& rows,
                             const Vector<const double>& point) {
  const Communicator& comm = communicator_of(model.context);
  const ExecutionSpace& space = model.context.space();
  Predictions result;
  comm.agree([&] {
    result.scores = scores_of(space, DeviceRows::of(space, rows), point);
    require_finite_scores(result.scores, rows.source);
  });
  if (rows.labels)
    result.metrics = measure_scores(comm, result.scores, *rows.labels);
  return result;
}

void require_two_classes(const Schema& schema, const char* instead) {
  if (schema.classes.size() != 2)
    throw Error(
        fmt::format("this model has {} classes; use `Model::{}`", schema.classes.size(), instead));
}

} // namespace

Model::Data::Data(Context context, Schema schema, std::span<const double> point,
                  io::Metadata metadata)
    : context(std::move(context)), schema(std::move(schema)),
      weights("talus::logreg::weights", this->schema.blocks() * this->schema.columns()),
      intercepts("talus::logreg::intercepts", this->schema.blocks()),
      first_classes{this->schema.classes[0], this->schema.classes[1]},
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

void Predictions::probabilities(std::int64_t row, std::span<double> result) const {
  if (result.size() == 2) {
    result[0] = 1 / (1 + std::exp(scores(row)));
    result[1] = 1 / (1 + std::exp(-scores(row)));
    return;
  }
  const std::span own(&scores(row * result.size()), result.size());
  const double top = std::ranges::max(own);
  std::ranges::transform(own, result.begin(), [&](double score) { return std::exp(score - top); });
  const double total = std::accumulate(result.begin(), result.end(), 0.0);
  for (double& share : result)
    share /= total;
}

Model::Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

Model Model::load(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  const io::TensorFile file(comm, path, model_format);
  std::shared_ptr<const ModelData> model;
  comm.agree([&] { model = read_model(context, file); });
  return Model(std::move(model));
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

std::string Model::checksum() const {
  return io::checksum_of(Communicator(MPI_COMM_SELF), tensors_of(*data_));
}

Predictions Model::predict(const Dataset& data) const {
  const ProfilingRegion region("talus::logreg::predict");
  const Communicator& comm = communicator_of(data_->context);
  const Dataset admitted = data_->schema.admit(comm, data);
  const Vector<const double> point = copy_to_device(data_->context.space(), "talus::logreg::point",
                                                    data_->point(data_->schema.columns()));
  Predictions result = data_->schema.blocks() == 1 ? predict_log_odds(*data_, admitted, point)
                                                   : predict_softmax(*data_, admitted, point);
  if (result.metrics && !std::isfinite(result.metrics->log_loss))
    fail_on_scores(data.source);
  return result;
}

HostVector<const double> Model::weights() const {
  return data_->weights;
}

HostVector<const double> Model::intercepts() const {
  return data_->intercepts;
}

const std::vector<std::string>& Model::class_names() const {
  return data_->schema.classes;
}

double Model::intercept() const {
  require_two_classes(data_->schema, "intercepts");
  return data_->intercepts(0);
}

const std::array<std::string, 2>& Model::classes() const {
  require_two_classes(data_->schema, "class_names");
  return data_->first_classes;
}

std::shared_ptr<const Encoding> Model::encoding() const {
  return data_->schema.encoding;
}

} // namespace talus::logreg
