#include <talus/mlp/model.hpp>

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "data/samples/features.hpp"
#include "machine/memory.hpp"
#include "mlp/learner.hpp"
#include "mlp/ranges.hpp"
#include "network/inference/host_network.hpp"
#include "train/assess.hpp"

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
  /// Gets the outputs of some rows, end to end. Quantities are still to be `restored`.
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
                                             model_.schema.graph.outputs());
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
    const ColumnScaling& scaling = model_.schema.scaling.targets;
    std::vector<double> quantities; // if they have labels
    comm.agree([&] {
      for (std::int64_t row = 0; row < rows(); row = batch_.end) {
        outputs(row);
        const std::span<const float> values = elements_of(outputs_);
        for (std::size_t at = 0; at < values.size() && !scaling.floor.empty(); ++at)
          if (std::isinf(scaling.restored(at % width(), values[at])))
            outputs_.data()[at] = INFINITY;
        if (!all_finite(values))
          throw Error(fmt::format(
              "{}: the prediction for sample {} is not finite, so a feature of "
              "it is far larger than those of training",
              samples_.source,
              first + row + 1 +
                  (std::ranges::find_if_not(values, is_finite) - values.begin()) / width()));
        visit(batch_, values);
        for (std::size_t at = 0; at < values.size() && !prepared_.labels.variances.empty(); ++at)
          quantities.push_back(scaling.restored(at % width(), values[at]));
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
    Metrics metrics = learner_.metrics(score, prepared_.labels);
    if (metrics.rmse.empty())
      return metrics;
    for (const OutputScore& output :
         train::assess_quantities(comm, model_.schema.output_names(), elements_of(samples_.labels),
                                  quantities)
             .outputs) {
      metrics.median_relative_error.push_back(output.median_relative_error);
      metrics.largest_relative_error.push_back(output.largest_relative_error);
    }
    return metrics;
  }

private:
  const ModelData& model_;
  const Samples& samples_;
  SampleSet prepared_;
  Learner learner_;
  Range batch_;
  HostMatrix<float> outputs_;
};

/// The derivatives of this rank's samples, on the calling thread.
class Differentiation {
public:
  Differentiation(const ModelData& model, const Samples& samples)
      : network_(definition_of(model)), samples_(samples), features_(data::features_of(samples)) {}

  std::size_t width() const { return std::int64_t{network_.inputs()} * network_.outputs(); }

  void fill(std::int64_t row, double* derivatives) const {
    std::vector<double> x(std::max<std::int64_t>(network_.inputs(), samples_.columns()));
    data::for_each_value(features_, {row, row + 1},
                         [&](std::int64_t, std::int64_t j, double value) { x[j] += value; });
    for (std::size_t place = 0; place < samples_.exact.features.size(); ++place)
      if (!samples_.sparse_features)
        x[samples_.exact.features[place]] = exact_value(samples_, row, place);
    network_.jacobian(
        0, [&](std::int64_t, int i) { return x[i]; },
        [&](std::int64_t k, int i, double, double slope) {
          derivatives[k * network_.inputs() + i] = slope;
        });
  }

private:
  network::HostNetwork network_;
  const Samples& samples_;
  data::Features features_;
};

/// One for each of `Predictions::outputs`.
std::vector<std::string> output_columns(const Schema& schema) {
  if (schema.classes.empty())
    return schema.encoding->outputs.empty() && schema.target_width() == 1
               ? std::vector<std::string>{"prediction"}
               : schema.output_names();
  std::vector<std::string> names =
      schema.has_several_labels() ? schema.output_names() : schema.classes;
  for (std::string& name : names)
    name.insert(0, "p_");
  return names;
}

std::vector<std::string> prediction_columns(const Model& model, bool probabilities, bool jacobian) {
  const Schema& schema = data_of(model).schema;
  std::vector<std::string> columns = schema.output_names();
  if (columns.size() == 1)
    columns = {"prediction"};
  if (probabilities && !schema.classes.empty())
    std::ranges::copy(output_columns(schema), std::back_inserter(columns));
  if (!jacobian)
    return columns;
  const auto named = [](std::vector<std::string> names, char letter) { // as the options have them
    for (std::size_t n = 0; n < names.size(); ++n)
      if (names[n].find_first_not_of("0123456789") == std::string::npos)
        names[n] = fmt::format("{}{}", letter, n + 1);
    return names;
  };
  const std::vector<std::string> inputs = named(model.feature_names(), 'x');
  for (const std::string& output : named(output_columns(schema), 'y'))
    for (const std::string& input : inputs)
      columns.push_back(fmt::format("d({})/d({})", output, input));
  return columns;
}

/// With the digits of a float, unless one cannot hold it.
void write_computed(TableWriter::Line& line, double number) {
  if (const auto rounded = static_cast<float>(number); std::isnormal(rounded) || rounded == number)
    line.number(rounded);
  else
    line.number(number);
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
  const ColumnScaling& scaling = data_->schema.scaling.targets;
  result.metrics = inference.visit_all([&](Range rows, std::span<const float> values) {
    std::ranges::copy(values, &result.outputs(rows.begin, 0));
    if (classes().empty())
      std::ranges::copy(values, &result.quantities(rows.begin, 0));
    for (std::int64_t row = rows.begin; row < rows.end && scaling.changes_values(); ++row)
      for (std::size_t k = 0; k < inference.width(); ++k) {
        result.quantities(row, k) = scaling.restored(k, result.quantities(row, k));
        result.outputs(row, k) = static_cast<float>(result.quantities(row, k));
      }
  });
  return result;
}

HostMatrix<double> Model::jacobian(const Samples& samples) const {
  const Communicator& comm = communicator_of(data_->context);
  require_usable(comm, samples, data_->schema);
  require_finite(comm, samples);
  HostMatrix<double> result;
  comm.agree([&] {
    const Differentiation work(*data_, samples);
    machine::require_memory(sizeof(double) * static_cast<double>(samples.rows()) *
                                static_cast<double>(work.width()),
                            fmt::format("{}: {} derivatives for each of {} samples", samples.source,
                                        work.width(), samples.rows()),
                            "take fewer rows at a time");
    result = allocate<HostMatrix<double>>("talus::mlp::jacobian", samples.rows(), work.width());
    run_on_host("talus::mlp::jacobian", host_threads(), [&](int thread) {
      const Range own = share(samples.rows(), thread, host_threads());
      for (std::int64_t row = own.begin; row < own.end; ++row) {
        comm::show_progress();
        work.fill(row, &result(row, 0));
      }
    });
  });
  return result;
}

// Ranks write in turn. So all first work out the short results, side by side, and then each
// computes its probabilities again as it writes them.
std::optional<Metrics> Model::write_predictions(const Samples& samples, const std::string& path,
                                                TableFormat format, bool probabilities,
                                                bool jacobian) const {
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
  const HostMatrix<double> derivatives = jacobian ? this->jacobian(samples) : HostMatrix<double>();
  TableWriter table(data_->context, path, format,
                    prediction_columns(*this, probabilities, jacobian));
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
      if (const ColumnScaling& scaling = schema.scaling.targets; scaling.origin_of(k) != 0)
        line.number(scaling.restored(k, numbers[k]));
      else
        write_computed(line, scaling.restored(k, numbers[k]));
    for (std::size_t column = 0; column < derivatives.extent(1); ++column)
      write_computed(line, derivatives(row, column));
  });
  table.commit();
  return metrics;
}

} // namespace talus::mlp
