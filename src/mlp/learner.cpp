#include "mlp/learner.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"

namespace talus::mlp {
namespace {

Standardization on_device(const ExecutionSpace& space, const Scaling& scaling) {
  return {copy_to_device(space, "talus::mlp::input_mean", scaling.inputs.mean),
          copy_to_device(space, "talus::mlp::input_factor", scaling.inputs.factor),
          copy_to_device(space, "talus::mlp::target_mean", scaling.targets.mean),
          copy_to_device(space, "talus::mlp::target_factor", scaling.targets.factor)};
}

} // namespace

Learner::Learner(const Context& context, Schema schema, std::int64_t batch_rows,
                 const Network::Allocator& allocator)
    : context_(context), schema_(std::move(schema)),
      capacity_(std::max(batch_rows, least_capacity)),
      network_(context, schema_.architecture, capacity_, allocator),
      standardization_(on_device(context.space(), schema_.scaling)),
      targets_(zeros<Matrix<float>>(context.space(), "talus::mlp::batch_targets", capacity_,
                                    schema_.target_width())),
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

void Learner::load_batch(const DeviceSamples& samples, const BatchPlan& plan, std::int64_t rows) {
  KOKKOS_EXPECTS(rows >= 0 && rows <= capacity_);
  network_.set_rows(rows);
  gather_batch(context_, samples, plan, standardization_, network_.values(0), targets_);
}

void Learner::apply_loss(float weight) const {
  const int last = network_.layers();
  mlp::apply_loss(context_.space(), schema_.loss, network_.values(last), targets_, weight,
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
