#include <talus/logreg/model.hpp>

#include "core/kokkos/profiling.hpp"
#include "io/tensors/encoding_tensors.hpp"
#include "logreg/kernels/rows.hpp"
#include "logreg/metrics.hpp"
#include "logreg/model_data.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::logreg {

Dataset Schema::admit(const Communicator& comm, const Dataset& data) const {
  io::require_consistent(comm, data);
  if (const Encoding* other = data.encoding.get(); other != nullptr && other != encoding.get()) {
    const bool both_named = !other->names.empty() && !encoding->names.empty();
    if (other->features != encoding->features ||
        (both_named && (other->names != encoding->names || other->roles != encoding->roles)))
      throw Error(fmt::format(
          "{}: the features are not those of training; read it with that encoding", data.source));
  }
  if (!data.open_ended && data.columns() != encoding->width)
    throw Error(fmt::format("{}: there are {} features, but training had {}", data.source,
                            data.columns(), encoding->width));
  return data.labels ? io::with_signs(comm, data, classes) : data;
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

constexpr io::FileFormat model_format{"logreg-model", 2};

std::vector<io::TensorPart> tensors_of(const ModelData& model) {
  const std::span<const double> point(model.point.data(), model.point.size());
  return {io::tensor_part("weights", {std::ssize(point) - 1}, 0, point.first(point.size() - 1)),
          io::tensor_part("intercept", {1}, 0, point.last(1))};
}

void write_model(const ModelData& model, const std::string& path) {
  const Communicator self(MPI_COMM_SELF);
  const io::IdTensors classes(
      self, std::vector(model.schema.classes.begin(), model.schema.classes.end()), "class");
  const io::EncodingTensors encoding(self, *model.schema.encoding);
  std::vector<io::TensorPart> parts = tensors_of(model);
  io::Metadata metadata = model.metadata;
  classes.add_to(parts, metadata);
  encoding.add_to(parts, metadata);
  io::write_tensor_file(self, path, model_format, parts, metadata);
}

void read_model(const io::TensorFile& file, ModelData& model) {
  Encoding encoding = io::read_encoding(file, file.info("weights").elements());
  model.point = HostVector<double>("talus::logreg::point", encoding.width + 1);
  const std::span point(model.point.data(), model.point.size());
  file.read("weights", {encoding.width}, 0, point.first(encoding.width));
  file.read("intercept", {1}, 0, point.last(1));
  const std::vector<std::string> classes = io::read_names(file, "class");
  if (classes.size() != 2)
    file.fail_as_damaged("it does not have two classes");
  model.schema = {{classes[0], classes[1]}, io::with_classes(std::move(encoding), classes)};
}

} // namespace

Model::Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

Model Model::load(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  const io::TensorFile file(comm, path, model_format);
  auto model = std::make_shared<ModelData>(ModelData{context, {}, {}, file.metadata()});
  comm.agree([&] { read_model(file, *model); });
  return Model(std::move(model));
}

Model Model::from_weights(const Context& context, std::span<const double> weights, double intercept,
                          const std::array<std::string, 2>& classes) {
  const HostVector<double> point("talus::logreg::point", weights.size() + 1);
  *std::ranges::copy(weights, point.data()).out = intercept;
  Model model(std::make_shared<Data>(
      Data{context,
           {classes, io::with_classes({std::ssize(weights)}, {classes.begin(), classes.end()})},
           point,
           {}}));
  communicator_of(context).require_same(
      "the model", fmt::format("{} {} {}", model.checksum(), classes[0], classes[1]));
  if (classes[0] == classes[1] || !std::all_of(point.data(), point.data() + point.size(),
                                               [](double x) { return std::isfinite(x); }))
    throw Error("a model needs finite weights, and two different classes");
  return model;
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
  Predictions result;
  comm.agree([&] {
    result.scores =
        scores_of(data_->context.space(), DeviceRows::of(data_->context.space(), admitted),
                  mirrored<MemorySpace>(data_->context.space(), data_->point));
    require_finite_scores(result.scores, data.source);
  });
  if (admitted.labels)
    result.metrics = measure_scores(comm, result.scores, *admitted.labels);
  if (result.metrics && !std::isfinite(result.metrics->log_loss))
    fail_on_scores(data.source);
  return result;
}

HostVector<const double> Model::weights() const {
  return Kokkos::subview(data_->point,
                         std::pair<std::size_t, std::size_t>(0, data_->point.size() - 1));
}

double Model::intercept() const {
  return data_->point(data_->point.size() - 1);
}

const std::array<std::string, 2>& Model::classes() const {
  return data_->schema.classes;
}

std::shared_ptr<const Encoding> Model::encoding() const {
  return data_->schema.encoding;
}

} // namespace talus::logreg
