#include "mlp/training/trainer_impl.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "data/samples/sample_table.hpp"
#include "machine/blas.hpp"
#include "mlp/scaling.hpp"
#include "optim/update.hpp"
#include "train/assess.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::mlp {
namespace {

/// The ranks must choose alike, though their threads and processors may differ.
bool all_fuse(const Context& context, const Setup& setup) {
  const blas::Rounding rounding = rounding_of(setup.options.precision);
  const bool fuses =
      !setup.train.sparse_features && setup.derivatives.empty() &&
      (rounding == blas::Rounding::none || !blas::can_round(rounding)) &&
      Learner::would_fuse(context, setup.schema, setup.options.batch / context.size());
  return context.sum(fuses ? 0 : 1) == 0;
}

} // namespace

Trainer::Impl::Impl(const Context& context, Setup setup, const std::optional<Samples>& test)
    : context(context), comm(communicator_of(context)), options(setup.options),
      samples(comm.sum(setup.train.rows())),
      batch(std::clamp<std::int64_t>(samples, 1, options.batch)), strata(comm.share(batch)),
      ring(context, options.ring),
      sums(ring.allocate<double>(2 + std::max(comm.size(), 2 * setup.schema.target_width()))),
      learner(
          context, setup.schema, strata.size(), all_fuse(context, setup),
          [this](std::int64_t length) { return ring.allocate<float>(length); }, setup.derivatives),
      reduction(
          ring, learner.parameters(),
          [this](const network::Bucket& bucket, Ring::Chunk chunk) { update(bucket, chunk); }),
      identity(std::move(setup.identity)), measured_scaling(setup.schema.scaling),
      chosen(std::move(setup.chosen)), notes(std::move(setup.notes)),
      starts_from_model(setup.starts_from_model) {
  const Schema& schema = learner.schema();
  first_sample_ = own_rows(samples).begin;
  const Samples own = data::take_rows(comm, std::exchange(setup.train, {}), own_rows(samples));
  train_set = prepare(context, own, schema, options.class_weight, setup.derivatives);
  if (test)
    test_set = prepare_later(context, *test, schema);
  if (setup.validation)
    validation_set = prepare(context, *setup.validation, schema, options.class_weight);
  learner.set_parameters(start_point(schema.graph, options.seed));
  for (const network::Bucket& bucket : learner.parameters().buckets()) {
    const Ring::Chunk chunk = reduction.own_chunk(bucket);
    optimizer.push_back(zeros<Vector<float>>(context.space(), "talus::mlp::optimizer",
                                             (chunk.end - chunk.begin) *
                                                 optim::state_per_parameter(options.optimizer)));
    own_gradient_.push_back(Kokkos::subview(bucket.gradient, std::pair(chunk.begin, chunk.end)));
  }
  progress.loss = progress.start_loss = measure_train_loss();
  if (!setup.start.empty()) { // a good start is no measure of divergence
    learner.set_parameters(setup.start);
    progress.loss = measure_train_loss();
    progress.start_loss = std::max(progress.start_loss, progress.loss);
  }
  if (!std::isfinite(progress.loss))
    throw Error(fmt::format("{}: the loss is not finite before training, so a feature or a label "
                            "is too large for single precision; scale it down",
                            train_set.source));
  if (options.checkpoint.resume)
    resume({});
}

std::vector<double> Trainer::Impl::score_on(const SampleSet& set) {
  learner.infer(set.samples, {0, set.samples.count()});
  return total_score();
}

std::optional<Metrics> Trainer::Impl::measure(const std::optional<SampleSet>& set) {
  if (!set)
    return std::nullopt;
  Metrics metrics = learner.metrics(score_on(*set), set->labels);
  if (!std::isfinite(metrics.loss)) {
    progress.loss = measure_train_loss();
    require_loss_below(2); // which would be the cause
    throw Error(fmt::format("{}: the test loss is not finite, so a value there is far larger than "
                            "those of training",
                            set->source));
  }
  return metrics;
}

void Trainer::Impl::require_loss_below(double factor) const {
  if (!std::isfinite(progress.loss) || progress.loss > factor * progress.start_loss + 1e-6)
    throw Error(fmt::format("training diverged in epoch {}: the loss went from {:.3g} to {:.3g}; "
                            "try a step smaller than {:g}{}",
                            progress.epoch, progress.start_loss, std::abs(progress.loss),
                            options.optimizer.step,
                            options.standardize == false ? ", or `.standardize`" : ""));
}

Trainer::Trainer(const Context& context, Samples train, const Options& options,
                 const std::optional<Samples>& test) {
  const ProfilingRegion region("talus::mlp::setup");
  impl_ = std::make_unique<Impl>(
      context, make_setup(context, std::move(train), options, test, nullptr), test);
}

Trainer::Trainer(const Context& context, Samples train, const Options& options,
                 const std::optional<Samples>& test, const Model& start) {
  const ProfilingRegion region("talus::mlp::setup");
  impl_ = std::make_unique<Impl>(
      context, make_setup(context, std::move(train), options, test, &data_of(start)), test);
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

EpochReport Trainer::step() {
  return impl_->step();
}

Metrics Trainer::evaluate() {
  return impl_->learner.metrics(impl_->score_on(impl_->train_set), impl_->train_set.labels);
}

std::optional<Metrics> Trainer::evaluate_test() {
  return impl_->measure(impl_->test_set);
}

std::optional<Metrics> Trainer::evaluate_validation() {
  return impl_->measure(impl_->validation_set);
}

std::optional<Assessment> Trainer::assess() {
  const std::optional<SampleSet>& set = impl_->test_set ? impl_->test_set : impl_->validation_set;
  if (!set)
    return std::nullopt;
  Assessment assessment = impl_->learner.assess(set->samples);
  assessment.of_validation = !impl_->test_set;
  return assessment;
}

std::optional<std::string> Trainer::shortfall() {
  const std::optional<Assessment> held_out = assess();
  const bool reweighted = impl_->train_set.samples.weights.extent(1) > 0;
  if (!held_out)
    return train::shortfall_of(impl_->learner.assess(impl_->train_set.samples), "training",
                               reweighted);
  return train::shortfall_of(*held_out, held_out->of_validation ? "validation" : "test",
                             reweighted);
}

Model Trainer::model() const {
  // An epoch's own loss has not seen its last update.
  impl_->progress.loss = impl_->measure_train_loss();
  std::vector<HostVector<float>> layers = impl_->learner.copy_parameters();
  Schema schema = impl_->learner.schema();
  undo_target_scaling(schema, layers.back());
  if (!std::ranges::all_of(layers, all_finite,
                           elements_of<HostVector<float>>)) // which a ReLU can hide from the loss
    impl_->progress.loss = INFINITY;
  impl_->require_loss_below(2);
  io::Metadata metadata = train::words_of(options(), Scope::identity);
  metadata["epochs"] = std::to_string(epoch());
  metadata[train::chosen_key] = impl_->identity.settings[train::chosen_key];
  return Model(std::make_shared<ModelData>(
      ModelData{impl_->context, std::move(schema), std::move(layers), metadata}));
}

const Options& Trainer::options() const {
  return impl_->options;
}

std::vector<std::string> Trainer::notes() const {
  std::vector<std::string> all = impl_->notes;
  std::ranges::copy(machine::blas_advice(), std::back_inserter(all));
  if (!blas::can_round(rounding_of(options().precision)))
    all.push_back(fmt::format(
        "`.precision = {}` needs {}a CUDA build, so training uses single precision",
        name_in(precision_names, options().precision),
        options().precision == Precision::bf16 ? "oneDNN and a processor with AVX-512 BF16, or "
                                               : ""));
  return all;
}

int Trainer::epoch() const {
  return impl_->progress.epoch;
}

} // namespace talus::mlp
