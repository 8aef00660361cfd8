#include "mlp/learner.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "train/assess.hpp"

namespace talus::mlp {
namespace {

Standardization on_device(const ExecutionSpace& space, const Scaling& scaling) {
  const std::vector<float>& means = scaling.inputs.mean;
  const std::vector<float>& factors = scaling.inputs.factor;
  std::vector<float> shifts(means.size());
  std::vector<std::int32_t> offsets;
  for (std::int32_t j = 0; j < std::ssize(means); ++j) {
    if (is_offset(means[j], factors[j]))
      offsets.push_back(j);
    else
      shifts[j] = means[j] * factors[j];
  }
  Matrix<float> shift;
  if (std::ranges::count(shifts, 0.0F) < std::ssize(shifts))
    shift = duplicate(space, "talus::mlp::input_shift",
                      HostMatrix<float>(shifts.data(), 1, shifts.size()));
  return {copy_to_device(space, "talus::mlp::input_mean", scaling.inputs.mean),
          copy_to_device(space, "talus::mlp::input_factor", scaling.inputs.factor),
          copy_to_device(space, "talus::mlp::target_mean", scaling.targets.mean),
          copy_to_device(space, "talus::mlp::target_factor", scaling.targets.factor),
          copy_to_device(space, "talus::mlp::offset_features", offsets),
          shift};
}

} // namespace

Learner::Learner(const Context& context, Schema schema, std::int64_t batch_rows,
                 const Network::Allocator& allocator)
    : context_(context), schema_(std::move(schema)),
      capacity_(std::max(batch_rows, least_capacity)),
      network_(context, schema_.architecture, capacity_, allocator),
      standardization_(on_device(context.space(), schema_.scaling)),
      labels_{zeros<Vector<std::int64_t>>(context.space(), "talus::mlp::batch_samples", capacity_),
              zeros<Matrix<float>>(context.space(), "talus::mlp::batch_targets", capacity_,
                                   schema_.target_width())},
      unit_scratch_(zeros<Matrix<float>>(context.space(), "talus::mlp::unit_scratch", 1,
                                         schema_.architecture.widths[1])),
      totals_(
          zeros<Matrix<double>>(context.space(), "talus::mlp::totals", capacity_, score_length())),
      host_totals_("talus::mlp::totals", capacity_, score_length()) {}

void Learner::set_scaling(const Scaling& scaling) {
  schema_.scaling = scaling;
  standardization_ = on_device(context_.space(), scaling);
}

void Learner::set_parameters(const std::vector<HostVector<float>>& layers) const {
  KOKKOS_EXPECTS(std::ssize(layers) == network_.layers());
  for (int layer = 0; layer < network_.layers(); ++layer)
    copy_and_wait(context_.space(), network_.parameters(layer), layers[layer]);
}

std::vector<HostVector<float>> Learner::copy_parameters() const {
  std::vector<HostVector<float>> layers;
  for (int layer = 0; layer < network_.layers(); ++layer) {
    layers.push_back(
        allocate<HostVector<float>>("talus::mlp::layer", network_.parameters(layer).size()));
    copy_and_wait(context_.space(), layers.back(), network_.parameters(layer));
  }
  return layers;
}

void Learner::load_batch(const DeviceSamples& samples, const BatchPlan& plan, std::int64_t rows,
                         Dropout dropout, blas::Rounding rounding) {
  std::optional<SparseInput> sparse;
  if (samples.sparse)
    sparse = {*samples.sparse,
              labels_.samples,
              standardization_.mean,
              standardization_.factor,
              standardization_.offset_features,
              standardization_.shift,
              unit_scratch_};
  dropout.samples = labels_.samples;
  labels_.weights = samples.weights;
  network_.set_rows(rows, std::move(sparse), std::move(dropout), rounding);
  gather_batch(context_, samples, plan, standardization_, network_.values(0), labels_);
}

void Learner::apply_loss(float factor) const {
  const int last = network_.layers();
  mlp::apply_loss(context_.space(), schema_.loss, network_.values(last), labels_, factor,
                  network_.deltas(last), totals_);
}

void Learner::infer(const DeviceSamples& samples, Range rows, const HostMatrix<float>& outputs) {
  const ProfilingRegion region("talus::mlp::infer");
  for (std::int64_t first = rows.begin; first < rows.end; first += capacity_) {
    const std::int64_t end = std::min(rows.end, first + capacity_);
    comm::show_progress();
    load_batch(samples, {.position = first}, end - first);
    for (int layer = 0; layer < network_.layers(); ++layer)
      network_.forward(layer);
    if (samples.targets.extent(1) > 0)
      apply_loss(0);
    if (outputs.size() > 0)
      copy_and_wait(
          context_.space(),
          HostMatrix<float>(&outputs(first - rows.begin, 0), end - first, outputs.extent(1)),
          network_.values(network_.layers()));
  }
}

Assessment Learner::assess(DeviceSamples samples) {
  const Communicator& comm = communicator_of(context_);
  const auto targets = mirrored<Kokkos::HostSpace>(context_.space(), samples.targets);
  const std::size_t width = schema_.architecture.widths.back();
  const std::int64_t rows = samples.count();
  samples.targets = Matrix<const float>(samples.targets.data(), rows, 0);
  std::vector<double> values; // or class numbers
  comm.agree([&] {
    values.reserve(targets.size());
    const auto outputs = allocate<HostMatrix<float>>("talus::mlp::outputs", capacity_, width);
    const ColumnScaling& scaling = schema_.scaling.targets;
    for (std::int64_t row = 0; row < rows; ++row) {
      if (row % capacity_ == 0)
        infer(samples, {row, std::min(rows, row + capacity_)}, outputs);
      const std::span own(&outputs(row % capacity_, 0), width);
      if (schema_.loss == Loss::cross_entropy)
        values.push_back(static_cast<double>(std::ranges::max_element(own) - own.begin()));
      for (std::size_t k = 0; k < width && schema_.loss != Loss::cross_entropy; ++k)
        values.push_back(schema_.loss == Loss::binary
                             ? static_cast<double>(own[k] > 0)
                             : double{own[k]} / scaling.factor[k] + scaling.mean[k]);
    }
  });
  const std::span truth = elements_of(targets);
  if (schema_.loss == Loss::squared) {
    Assessment assessment = train::assess_quantities(
        comm, schema_.output_names(), std::vector<double>(truth.begin(), truth.end()), values);
    for (std::size_t k = 0; k < width; ++k)
      for (std::array<double, 2>& example : assessment.outputs[k].examples)
        for (double& value : example)
          value += schema_.scaling.targets.origin_of(k);
    return assessment;
  }
  const std::vector<int> true_classes(truth.begin(), truth.end());
  const std::vector<int> predicted(values.begin(), values.end());
  return schema_.has_several_labels()
             ? train::assess_labels(comm, schema_.output_names(), true_classes, predicted)
             : train::assess_classes(comm, schema_.classes, true_classes, predicted);
}

std::vector<double> Learner::take_score() const {
  copy_and_wait(context_.space(), host_totals_, totals_);
  copy_and_wait(context_.space(), totals_, 0.0);
  std::vector<double> score(score_length());
  for (std::int64_t row = 0; row < capacity_; ++row)
    for (std::size_t k = 0; k < score.size(); ++k)
      score[k] += host_totals_(row, k);
  return score;
}

Metrics Learner::metrics(const std::vector<double>& score, const LabelSummary& labels) const {
  const auto count = static_cast<double>(labels.samples);
  if (!schema_.classes.empty())
    return {score[0] / count, score[1] / count};
  Metrics metrics;
  for (std::size_t k = 0; k < labels.variances.size(); ++k) {
    const double error =
        score[2 + k] / count / std::pow(double{schema_.scaling.targets.factor[k]}, 2);
    metrics.loss += error;
    metrics.rmse.push_back(std::sqrt(error));
    metrics.r2.push_back(labels.variances[k] > 0 ? 1 - error / labels.variances[k] : NAN);
  }
  return metrics;
}

} // namespace talus::mlp
