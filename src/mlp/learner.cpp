#include "mlp/learner.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/profiling.hpp"
#include "train/assess.hpp"

namespace talus::mlp {

bool Learner::would_fuse(const Context& context, const Schema& schema, std::int64_t rows) {
  return network::Fused::suits({context.space(), traits_of(context).teams}, schema.graph, rows);
}

Learner::Learner(const Context& context, Schema schema, std::int64_t batch_rows, bool fuses,
                 const network::Parameters::Allocator& allocator, Derivatives derivatives)
    : context_(context), schema_(std::move(schema)), derivatives_(std::move(derivatives)),
      fuses_(fuses), backend_{context.space(), traits_of(context).teams},
      parameters_(with_derivatives(schema_.graph, derivatives_), allocator, fuses) {
  set_scaling(schema_.scaling);
  reserve(batch_rows);
}

void Learner::reserve(std::int64_t batch_rows) {
  const ExecutionSpace& space = context_.space();
  capacity_ = std::max(batch_rows, least_capacity);
  totals_ = zeros<Matrix<double>>(space, "talus::mlp::totals", capacity_, score_length());
  host_totals_ = HostMatrix<double>("talus::mlp::totals", capacity_, score_length());
  layerwise_.reset();
  if (!fuses_)
    return;
  const network::Bucket& all = parameters_.bucket_of(0);
  fused_.emplace(backend_, parameters_.graph(), all.parameters, all.gradient, batch_rows);
  outputs_ =
      allocate<Matrix<float>>(space, "talus::mlp::outputs", capacity_, schema_.graph.outputs());
}

void Learner::set_scaling(const Scaling& scaling) {
  const ExecutionSpace& space = context_.space();
  schema_.scaling = scaling;
  inputs_ = network::SparseInput::without_samples(space, scaling.inputs.mean, scaling.inputs.factor,
                                                  schema_.graph.nodes.front().units);
  ColumnScaling targets = scaling.targets;
  for (const auto& [k, i] : derivatives_) {
    const float factor = scaling.inputs.factor[i]; // 0 for a feature that never varies
    targets.mean.push_back(0);
    targets.factor.push_back(factor == 0 ? 0 : scaling.targets.factor[k] / factor);
  }
  targets_ = {copy_to_device(space, "talus::mlp::target_mean", targets.mean),
              copy_to_device(space, "talus::mlp::target_factor", targets.factor)};
}

void Learner::set_parameters(const std::vector<HostVector<float>>& layers) const {
  KOKKOS_EXPECTS(std::ssize(layers) == parameters_.layers());
  for (int layer = 0; layer < parameters_.layers(); ++layer)
    copy_and_wait(context_.space(), parameters_.of(layer), layers[layer]);
}

std::vector<HostVector<float>> Learner::copy_parameters() const {
  std::vector<HostVector<float>> layers;
  for (int layer = 0; layer < parameters_.layers(); ++layer) {
    layers.push_back(
        allocate<HostVector<float>>("talus::mlp::layer", parameters_.of(layer).size()));
    copy_and_wait(context_.space(), layers.back(), parameters_.of(layer));
  }
  return layers;
}

network::Batch Learner::batch_of(const DeviceSamples& samples, const network::BatchPlan& plan,
                                 std::int64_t rows, const network::Dropout& dropout) const {
  return {samples.features, {inputs_.mean, inputs_.factor}, plan, rows, dropout};
}

network::RowLoss Learner::loss_of(const DeviceSamples& samples, float factor) const {
  return {schema_.loss,
          samples.targets,
          targets_,
          samples.weights,
          factor,
          totals_,
          std::max(0, samples.targets.extent_int(1) - schema_.target_width()),
          samples.quantities,
          samples.floors};
}

const network::Fused* Learner::fused_for(const DeviceSamples& samples) const {
  return fused_ && !samples.sparse ? &*fused_ : nullptr;
}

const network::Layerwise& Learner::load(const DeviceSamples& samples, const network::Batch& batch,
                                        bool trains, blas::Rounding rounding) {
  network::Layerwise& passes =
      layerwise_ ? *layerwise_ : layerwise_.emplace(backend_, parameters_, capacity_);
  std::optional<network::SparseInput> sparse;
  if (samples.sparse)
    sparse.emplace(inputs_).features = *samples.sparse;
  passes.load(batch, std::move(sparse), trains, rounding);
  return passes;
}

void Learner::infer(const DeviceSamples& samples, Range rows, const HostMatrix<float>& outputs) {
  const ProfilingRegion region("talus::mlp::infer");
  const network::RowLoss loss = loss_of(samples, 0);
  for (std::int64_t first = rows.begin; first < rows.end; first += capacity_) {
    const network::Batch batch =
        batch_of(samples, {.position = first}, std::min(rows.end - first, capacity_));
    comm::show_progress();
    Matrix<float> found(outputs_.data(), batch.rows, outputs.extent(1));
    if (const network::Fused* fused = fused_for(samples)) {
      fused->infer(batch, loss, found);
    } else {
      const network::Layerwise& passes = load(samples, batch, false);
      for (int layer = 0; layer < passes.layers(); ++layer)
        passes.forward(layer);
      passes.apply(loss);
      found = passes.outputs();
    }
    if (outputs.size() > 0)
      copy_and_wait(
          context_.space(),
          HostMatrix<float>(&outputs(first - rows.begin, 0), batch.rows, outputs.extent(1)), found);
  }
}

Assessment Learner::assess(DeviceSamples samples) {
  const Communicator& comm = communicator_of(context_);
  const auto targets = mirrored<Kokkos::HostSpace>(context_.space(), samples.targets);
  const auto quantities = mirrored<Kokkos::HostSpace>(context_.space(), samples.quantities);
  const ColumnScaling& scaling = schema_.scaling.targets;
  const std::size_t width = schema_.graph.outputs();
  const std::int64_t rows = samples.count();
  samples.targets = Matrix<const float>(samples.targets.data(), rows, 0);
  std::vector<double> values; // or class numbers
  comm.agree([&] {
    values.reserve(targets.size());
    const auto outputs = allocate<HostMatrix<float>>("talus::mlp::outputs", capacity_,
                                                     parameters_.graph().outputs());
    for (std::int64_t row = 0; row < rows; ++row) {
      if (row % capacity_ == 0)
        infer(samples, {row, std::min(rows, row + capacity_)}, outputs);
      const std::span own(&outputs(row % capacity_, 0), width);
      if (schema_.loss == Loss::cross_entropy)
        values.push_back(static_cast<double>(std::ranges::max_element(own) - own.begin()));
      for (std::size_t k = 0; k < width && schema_.loss != Loss::cross_entropy; ++k)
        values.push_back(
            schema_.loss == Loss::binary
                ? static_cast<double>(own[k] > 0)
                : scaling.restored(k, double{own[k]} / scaling.factor[k] + scaling.mean[k]));
    }
  });
  if (schema_.loss == Loss::squared) {
    std::vector<double> truth(values.size());
    for (std::size_t at = 0; at < truth.size(); ++at)
      truth[at] = scaling.floor_of(at % width) != 0
                      ? quantities.data()[at]
                      : scaling.restored(at % width, targets(at / width, at % width));
    return train::assess_quantities(comm, schema_.output_names(), truth, values);
  }
  const std::span truth = elements_of(targets);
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
    const ColumnScaling& scaling = schema_.scaling.targets;
    double error = score[2 + k] / count / std::pow(double{scaling.factor[k]}, 2);
    metrics.loss += error;
    if (scaling.floor_of(k) != 0)
      error = score[2 + labels.variances.size() + k] / count;
    metrics.rmse.push_back(std::sqrt(error));
    metrics.r2.push_back(labels.variances[k] > 0 ? 1 - error / labels.variances[k] : NAN);
  }
  return metrics;
}

} // namespace talus::mlp
