#include <talus/mlp/model.hpp>

#include "core/kokkos/allocate.hpp"
#include "machine/memory.hpp"
#include "mlp/learner.hpp"
#include "mlp/schema.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::mlp {
namespace {

bool is_finite(float x) {
  return std::isfinite(x);
}

HostMatrix<float> probabilities(const Schema& schema, const HostMatrix<float>& scores) {
  const auto result = allocate<HostMatrix<float>>("talus::mlp::probabilities", scores.extent(0),
                                                  schema.prediction_width());
  for (std::size_t i = 0; i < scores.extent(0); ++i)
    detail::to_probabilities(
        schema.loss, scores.extent_int(1), result.extent_int(1),
        [&](int k) { return scores(i, k); },
        [&](int k, float probability) { result(i, k) = probability; });
  return result;
}

/// Runs a model over this rank's samples, a batch at a time.
class Inference {
public:
  /// Gets the outputs of some rows, end to end.
  using Visit = std::function<void(Range rows, std::span<const float> outputs)>;

  /// Collective.
  Inference(const ModelData& model, const Samples& samples)
      : model_(model), samples_(samples),
        prepared_(prepare_later(model.context, samples, model.schema)),
        learner_(model.context, model.schema, 0,
                 !samples.sparse_features &&
                     Learner::would_fuse(model.context, model.schema, Learner::least_capacity),
                 [&](std::int64_t length) {
                   return zeros<Vector<float>>(model.context.space(), "talus::mlp::parameters",
                                               length);
                 }) {
    learner_.set_parameters(model.layers);
  }

  std::int64_t rows() const { return samples_.rows(); }
  std::size_t width() const { return model_.schema.prediction_width(); }

  /// Valid until the next call. Ascending rows cost least.
  std::span<const float> outputs(std::int64_t row) {
    if (row < batch_.begin || row >= batch_.end) {
      batch_ = {row, std::min(rows(), row + Learner::least_capacity)};
      outputs_ = allocate<HostMatrix<float>>("talus::mlp::outputs", batch_.size(),
                                             model_.schema.architecture.widths.back());
      learner_.infer(prepared_.samples, batch_, outputs_);
      if (!model_.schema.classes.empty())
        outputs_ = probabilities(model_.schema, outputs_);
    }
    return {&outputs_(row - batch_.begin, 0), width()};
  }

  /// The first pass, which refuses results that are not finite. Collective.
  std::optional<Metrics> visit_all(const Visit& visit) {
    const Communicator& comm = communicator_of(model_.context);
    const std::int64_t first = comm.sum_before(rows());
    comm.agree([&] {
      for (std::int64_t row = 0; row < rows(); row = batch_.end) {
        outputs(row);
        const std::span<const float> values = elements_of(outputs_);
        if (!all_finite(values))
          throw Error(fmt::format(
              "{}: the prediction for sample {} is not finite, so a feature of "
              "it is far larger than those of training",
              samples_.source,
              first + row + 1 +
                  (std::ranges::find_if_not(values, is_finite) - values.begin()) / width()));
        visit(batch_, values);
      }
    });
    if (samples_.labels.extent(1) == 0)
      return std::nullopt;
    std::vector<double> score = learner_.take_score();
    comm.sum_each(score);
    if (!std::isfinite(score[0]))
      throw Error(fmt::format("{}: the loss is not finite, so a value there is far larger than "
                              "those of training",
                              samples_.source));
    return learner_.metrics(score, prepared_.labels);
  }

private:
  const ModelData& model_;
  const Samples& samples_;
  SampleSet prepared_;
  Learner learner_;
  Range batch_;
  HostMatrix<float> outputs_;
};

std::vector<std::string> prediction_columns(const Schema& schema, bool with_probabilities) {
  std::vector<std::string> columns = schema.output_names();
  if (columns.size() == 1)
    columns = {"prediction"};
  if (with_probabilities)
    for (const std::string& name :
         schema.has_several_labels() ? schema.output_names() : schema.classes)
      columns.push_back("p_" + name);
  return columns;
}

} // namespace

Predictions Model::predict(const Samples& samples) const {
  Inference inference(*data_, samples);
  Predictions result;
  data_->context.agree([&] {
    machine::require_memory(sizeof(float) *
                                static_cast<double>(inference.rows() * inference.width()),
                            fmt::format("{}: {} outputs for each of {} samples", samples.source,
                                        inference.width(), inference.rows()),
                            "predict fewer rows at a time");
    result.outputs =
        allocate<HostMatrix<float>>("talus::mlp::outputs", inference.rows(), inference.width());
    if (classes().empty())
      result.quantities = allocate<HostMatrix<double>>("talus::mlp::quantities", inference.rows(),
                                                       inference.width());
  });
  const std::vector<double>& origin = data_->schema.scaling.targets.origin;
  result.metrics = inference.visit_all([&](Range rows, std::span<const float> values) {
    std::ranges::copy(values, &result.outputs(rows.begin, 0));
    if (classes().empty())
      std::ranges::copy(values, &result.quantities(rows.begin, 0));
    for (std::int64_t row = rows.begin; row < rows.end && !origin.empty(); ++row)
      for (std::size_t k = 0; k < origin.size(); ++k)
        result.outputs(row, k) = static_cast<float>(result.quantities(row, k) += origin[k]);
  });
  return result;
}

// Ranks write in turn. So all first work out the short results, side by side, and then each
// computes its probabilities again as it writes them.
std::optional<Metrics> Model::write_predictions(const Samples& samples, const std::string& path,
                                                TableFormat format, bool probabilities) const {
  Inference inference(*data_, samples);
  const Schema& schema = data_->schema;
  std::vector<float> quantities;
  std::vector<int> likeliest;
  const auto metrics = inference.visit_all([&](Range, std::span<const float> values) {
    if (classes().empty())
      quantities.insert(quantities.end(), values.begin(), values.end());
    else if (schema.has_several_labels())
      std::ranges::transform(values, std::back_inserter(likeliest),
                             [](float p) { return p > 0.5F ? 1 : 0; });
    else
      for (; !values.empty(); values = values.subspan(inference.width()))
        likeliest.push_back(static_cast<int>(
            std::ranges::max_element(values.first(inference.width())) - values.begin()));
  });
  const std::size_t width = schema.target_width();
  TableWriter table(data_->context, path, format, prediction_columns(schema, probabilities));
  table.append(inference.rows(), [&](std::int64_t row, TableWriter::Line& line) {
    std::span<const float> numbers;
    if (classes().empty())
      numbers = std::span(quantities).subspan(row * width, width);
    else
      for (const int number : std::span(likeliest).subspan(row * width, width))
        line.text(classes()[number]);
    if (probabilities && !classes().empty())
      numbers = inference.outputs(row);
    for (std::size_t k = 0; k < numbers.size(); ++k)
      if (const double origin = classes().empty() ? schema.scaling.targets.origin_of(k) : 0;
          origin != 0)
        line.number(origin + numbers[k]);
      else
        line.number(numbers[k]);
  });
  table.commit();
  return metrics;
}

} // namespace talus::mlp
