#include <talus/mlp/trainer.hpp>

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/timer.hpp"
#include "data/samples/sample_table.hpp"
#include "machine/blas.hpp"
#include "mlp/checkpoint.hpp"
#include "mlp/defaults.hpp"
#include "mlp/learner.hpp"
#include "mlp/scaling.hpp"
#include "mlp/setup.hpp"
#include "mlp/step.hpp"
#include "optim/clipping.hpp"
#include "optim/update.hpp"
#include "train/assess.hpp"
#include "train/earlier_run.hpp"
#include "train/loop.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::mlp {

namespace {

blas::Rounding rounding_of(Precision precision) {
  return std::array{blas::Rounding::none, blas::Rounding::bf16, blas::Rounding::tf32}.at(
      static_cast<std::size_t>(precision));
}

} // namespace

struct Trainer::State : TrainingState {};

class Trainer::Impl {
public:
  Impl(const Context& context, Setup setup, const std::optional<Samples>& test)
      : context(context), comm(communicator_of(context)), options(setup.options),
        samples(comm.sum(setup.train.rows())),
        batch(std::clamp<std::int64_t>(samples, 1, options.batch)), strata(comm.share(batch)),
        ring(context, options.ring),
        sums(ring.allocate<double>(2 + std::max(comm.size(), setup.schema.target_width()))),
        learner(context, setup.schema, strata.size(),
                [this](std::int64_t length) { return ring.allocate<float>(length); }),
        reduction(ring, learner.network(),
                  [this](int layer, Ring::Chunk chunk) { update(layer, chunk); }),
        identity(std::move(setup.identity)), measured_scaling(setup.schema.scaling),
        chosen(std::move(setup.chosen)), decisions(std::move(setup.decisions)) {
    const Schema& schema = learner.schema();
    const Range own{share(samples, strata.begin, batch).begin,
                    share(samples, strata.end, batch).begin};
    first_sample_ = own.begin;
    train_set = prepare(context, data::take_rows(comm, std::move(setup.train), own), schema,
                        options.class_weight);
    if (test)
      test_set = prepare_later(context, *test, schema);
    if (setup.validation)
      validation_set = prepare(context, *setup.validation, schema, options.class_weight);
    learner.set_parameters(start_point(schema.architecture, options.seed));
    for (int layer = 0; layer < learner.network().layers(); ++layer) {
      const Ring::Chunk chunk = chunks.emplace_back(reduction.own_chunk(layer));
      optimizer.push_back(zeros<Vector<float>>(context.space(), "talus::mlp::optimizer",
                                               (chunk.end - chunk.begin) *
                                                   optim::state_per_parameter(options.optimizer)));
      own_gradient_.push_back(
          Kokkos::subview(learner.network().gradient(layer), std::pair(chunk.begin, chunk.end)));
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
  }

  EpochReport run_epoch() {
    const ProfilingRegion region("talus::mlp::epoch");
    const Timer timer;
    const double idle_before = ring.idle_seconds();
    double reducing = 0;
    const auto timed = [&](int, Phase phase, const auto& work) {
      const Timer part;
      work();
      reducing += phase == Phase::reduction ? part.seconds() : 0;
    };
    updating_ = 0;
    const std::int64_t steps = divide_up(samples, batch);
    BatchPlan plan{samples, batch, strata.begin, 0,
                   Random(options.seed, Purpose::batch_order).at(progress.epoch)};
    const Dropout dropout{options.dropout,
                          Random(options.seed, Purpose::dropout).at(progress.epoch), first_sample_};
    const std::function<void()> clipping = [this] { clip(); };
    const StepOptions stepping{.overlap = options.overlap && comm.size() > 1,
                               .before_updates = options.clip_norm > 0 ? &clipping : nullptr};
    for (; plan.position < steps; ++plan.position) {
      // The last batch has only the first strata, so some ranks may have no rows in it.
      const std::int64_t rows = std::min(batch, samples - plan.position * batch);
      learner.load_batch(train_set.samples, plan,
                         std::clamp<std::int64_t>(rows - strata.begin, 0, strata.size()), dropout,
                         rounding_of(options.precision));
      step_size_ = step_at(plan.position, steps);
      ++progress.updates;
      train_step(
          learner.network(), reduction, stepping,
          [&] { learner.apply_loss(1 / static_cast<float>(rows)); }, timed);
    }
    std::vector<double> score;
    timed(0, Phase::reduction, [&] { score = total_score(); }); // also ends the last allgathers
    const double seconds = timer.seconds();
    const double idle = ring.idle_seconds() - idle_before;
    const Timing timing =
        join_times(seconds, seconds - reducing + updating_, reducing - updating_ - idle);

    const double step = step_at(0, steps);
    ++progress.epoch;
    progress.loss = score[0] / static_cast<double>(samples);
    require_loss_below(INFINITY);
    return {progress.epoch,
            samples,
            step,
            timing,
            learner.metrics(score, train_set.labels),
            measure(test_set),
            measure(validation_set)};
  }

  std::optional<Metrics> measure(const std::optional<SampleSet>& set) {
    if (!set)
      return std::nullopt;
    Metrics metrics = learner.metrics(score_on(*set), set->labels);
    if (!std::isfinite(metrics.loss)) {
      progress.loss = measure_train_loss();
      require_loss_below(2); // which would be the cause
      throw Error(
          fmt::format("{}: the test loss is not finite, so a value there is far larger than "
                      "those of training",
                      set->source));
    }
    return metrics;
  }

  Metrics measure_train() { return learner.metrics(score_on(train_set), train_set.labels); }

  /// As the network sees it, so that it does not depend on the labels' units.
  double measure_train_loss() { return score_on(train_set)[0] / static_cast<double>(samples); }

  void require_loss_below(double factor) const {
    if (!std::isfinite(progress.loss) || progress.loss > factor * progress.start_loss + 1e-6)
      throw Error(fmt::format("training diverged in epoch {}: the loss went from {:.3g} to {:.3g}; "
                              "try a step smaller than {:g}{}",
                              progress.epoch, progress.start_loss, progress.loss,
                              options.optimizer.step,
                              options.standardize == false ? ", or `.standardize`" : ""));
  }

  Context context;
  const Communicator& comm;
  Options options;
  std::int64_t samples;
  std::int64_t batch;
  Range strata; // this rank's rows of each batch
  Ring ring;
  Vector<double> sums;
  Learner learner;
  RingReduction reduction;
  SampleSet train_set;
  std::optional<SampleSet> test_set;
  std::optional<SampleSet> validation_set;
  std::vector<Ring::Chunk> chunks;      // this rank's of each layer
  std::vector<Vector<float>> optimizer; // for those
  Progress progress;
  train::RunIdentity identity;
  Scaling measured_scaling; // a restored state may bring another
  OptionNames chosen;
  std::vector<std::string> decisions;

private:
  /// At a `position` among the `steps` of this epoch.
  double step_at(std::int64_t position, std::int64_t steps) const {
    const double epochs_done =
        progress.epoch + static_cast<double>(position) / static_cast<double>(steps);
    const double step = optim::scheduled_step(options.optimizer, epochs_done, options.epochs);
    const double epochs_after = epochs_done + 1 / static_cast<double>(steps);
    return epochs_after < options.warmup_epochs ? step * epochs_after / options.warmup_epochs
                                                : step;
  }

  void clip() {
    optim::clip_gradient(context.space(), own_gradient_, options.clip_norm, [this](double squares) {
      sum_over_ranks({&squares, 1});
      return squares;
    });
  }

  void update(int layer, Ring::Chunk chunk) {
    const Timer timer;
    const std::pair range{chunk.begin, chunk.end};
    optim::update(context.space(), options.optimizer, step_size_, progress.updates,
                  Kokkos::subview(learner.network().parameters(layer), range), own_gradient_[layer],
                  optimizer[layer]);
    updating_ += timer.seconds();
  }

  /// Through the ring like everything else in an epoch, since only its waits have a deadline.
  void sum_over_ranks(std::span<double> values) {
    const HostVector<double> host(values.data(), values.size());
    const Vector<double> part(sums.data(), values.size());
    copy_and_wait(context.space(), part, host);
    ring.run(Collective::allreduce, part);
    copy_and_wait(context.space(), host, part);
  }

  std::vector<double> total_score() {
    std::vector<double> score = learner.take_score();
    sum_over_ranks(score);
    return score;
  }

  std::vector<double> score_on(const SampleSet& set) {
    learner.infer(set.samples, {0, set.samples.count()});
    return total_score();
  }

  Timing join_times(double seconds, double compute, double communicate) {
    std::vector<double> times{compute / comm.size(), communicate / comm.size()};
    times.resize(2 + comm.size());
    times[2 + comm.rank()] = seconds;
    sum_over_ranks(times);
    const double slowest = *std::max_element(times.begin() + 2, times.end());
    return {slowest, times[0], times[1], std::max(0.0, slowest - times[0] - times[1])};
  }

  std::vector<Vector<float>> own_gradient_; // this rank's chunk of each layer
  std::int64_t first_sample_ = 0;
  double step_size_ = 0;
  double updating_ = 0; // seconds
};

Trainer::Trainer(const Context& context, Samples train, const Options& options,
                 const std::optional<Samples>& test) {
  const ProfilingRegion region("talus::mlp::setup");
  impl_ = std::make_unique<Impl>(
      context, make_setup(context, std::move(train), options, test, nullptr), test);
  if (options.checkpoint.resume)
    resume();
}

Trainer::Trainer(const Context& context, Samples train, const Options& options,
                 const std::optional<Samples>& test, const Model& start)
    : starts_from_model_(true) {
  const ProfilingRegion region("talus::mlp::setup");
  impl_ = std::make_unique<Impl>(
      context, make_setup(context, std::move(train), options, test, start.data_.get()), test);
  if (options.checkpoint.resume)
    resume();
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

EpochReport Trainer::step() {
  return impl_->run_epoch();
}

Metrics Trainer::evaluate() {
  return impl_->measure_train();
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
  if (!std::ranges::all_of(layers, all_finite)) // which a ReLU can hide from the loss
    impl_->progress.loss = INFINITY;
  impl_->require_loss_below(2);
  io::Metadata metadata = describe(impl_->options);
  metadata["epochs"] = std::to_string(epoch());
  metadata[train::chosen_key] = impl_->identity.settings[train::chosen_key];
  return Model(std::make_shared<ModelData>(
      ModelData{impl_->context, std::move(schema), std::move(layers), metadata}));
}

std::shared_ptr<const Trainer::State> Trainer::state() const {
  auto state = std::make_shared<State>(State{
      {impl_->progress, impl_->learner.schema().scaling, impl_->learner.copy_parameters(), {}}});
  for (const Vector<float>& chunk : impl_->optimizer)
    copy_and_wait(impl_->context.space(),
                  state->optimizer.emplace_back("talus::mlp::state", chunk.size()), chunk);
  return state;
}

void Trainer::restore(const State& state) {
  impl_->comm.agree([&] {
    bool fits = state.layers.size() == impl_->optimizer.size() &&
                state.scaling.inputs.mean.size() == impl_->measured_scaling.inputs.mean.size() &&
                state.scaling.targets.mean.size() == impl_->measured_scaling.targets.mean.size();
    for (int layer = 0; fits && layer < std::ssize(state.layers); ++layer)
      fits = state.layers[layer].size() == impl_->learner.network().parameters(layer).size() &&
             state.optimizer[layer].size() == impl_->optimizer[layer].size();
    if (!fits)
      throw Error("this state is of another network, optimizer or number of ranks");
  });
  const Scaling& own = impl_->measured_scaling; // from whose origins the samples are
  impl_->learner.set_scaling({with_origin(state.scaling.inputs, own.inputs.origin),
                              with_origin(state.scaling.targets, own.targets.origin)});
  impl_->learner.set_parameters(state.layers);
  for (std::size_t layer = 0; layer < state.optimizer.size(); ++layer)
    copy_and_wait(impl_->context.space(), impl_->optimizer[layer], state.optimizer[layer]);
  impl_->progress = state.progress;
}

std::function<void()> Trainer::snapshot() {
  std::vector<Vector<float>> live = impl_->optimizer;
  for (int layer = 0; layer < impl_->learner.network().layers(); ++layer)
    live.push_back(impl_->learner.network().parameters(layer));
  std::vector<Vector<float>> kept;
  impl_->comm.agree([&] {
    for (const Vector<float>& values : live)
      kept.push_back(duplicate(impl_->context.space(), "talus::mlp::snapshot", values));
  });
  return [impl = impl_.get(), progress = impl_->progress, scaling = impl_->learner.schema().scaling,
          live, kept] {
    impl->learner.set_scaling(scaling);
    for (std::size_t i = 0; i < live.size(); ++i)
      copy_and_wait(impl->context.space(), live[i], kept[i]);
    impl->progress = progress;
  };
}

void Trainer::checkpoint() const {
  const train::CheckpointLock lock = train::lock_for_writing(impl_->comm, options().checkpoint);
  checkpoint({options().checkpoint.path});
}

void Trainer::checkpoint(const detail::CheckpointTarget& target) const {
  write_state(impl_->comm, target, impl_->chunks, impl_->options, impl_->identity,
              impl_->measured_scaling, *state());
}

bool Trainer::resume(const std::string& suffix) {
  const auto file =
      train::CheckpointFile::find(impl_->comm, impl_->options.checkpoint, suffix, impl_->identity);
  if (!file)
    return false;
  State stored = *state();
  stored.scaling = impl_->measured_scaling;
  read_state(impl_->comm, impl_->chunks, impl_->options, *file, stored);
  restore(stored);
  return true;
}

const Options& Trainer::options() const {
  return impl_->options;
}

const std::vector<std::string>& Trainer::decisions() const {
  return impl_->decisions;
}

const Context& Trainer::context() const {
  return impl_->context;
}

std::vector<std::string> Trainer::notes() {
  return machine::blas_advice();
}

std::vector<std::string> Trainer::notes(const Options& options) {
  std::vector<std::string> all = notes();
  if (!blas::can_round(rounding_of(options.precision)))
    all.push_back(fmt::format(
        "`.precision = {}` needs {}a CUDA build, so training uses single precision",
        name_in(precision_names, options.precision),
        options.precision == Precision::bf16 ? "oneDNN and a processor with AVX-512 BF16, or "
                                             : ""));
  return all;
}

int Trainer::epoch() const {
  return impl_->progress.epoch;
}

Model train(Trainer& trainer, const EpochCallback& on_epoch) {
  const Options& options = trainer.options();
  const bool validates = options.validation_fraction > 0;
  const auto& validation = trainer.impl_->validation_set;
  // Where the user has not asked for stopping, the luck of a small set must not cause it.
  const bool doubts = validation && trainer.impl_->chosen.contains("patience");
  const auto loss_in = [&](const std::optional<Metrics>& held_out,
                           const auto& training_loss) -> std::optional<double> {
    if (!held_out || !doubts)
      return held_out ? std::optional(held_out->loss) : std::nullopt;
    return cautious_loss(options, trainer.epoch(), held_out->loss, validation->labels.samples,
                         training_loss());
  };
  const train::Workload<EpochReport> workload{
      .steps_done = [&] { return trainer.epoch(); },
      .complete = [&] { return trainer.epoch() >= options.epochs; },
      .measure_test_loss =
          [&] {
            return loss_in(validates ? trainer.evaluate_validation() : trainer.evaluate_test(),
                           [&] { return trainer.evaluate().loss; });
          },
      .test_loss_in =
          [&](const EpochReport& report) {
            return loss_in(validates ? report.validation : report.test,
                           [&] { return report.train.loss; });
          },
      .on_step = on_epoch};
  if (train::run_training_loop(communicator_of(trainer.context()), trainer, workload) ==
      train::Outcome::suspended)
    train::throw_suspended(options.checkpoint);
  return trainer.model();
}

Model train(const Context& context, Samples samples, const Options& options,
            const EpochCallback& on_epoch) {
  Options own = options;
  const auto test = train::hold_out_for(own, context, samples);
  Trainer trainer(context, std::move(samples), own, test);
  return train(trainer, on_epoch);
}

} // namespace talus::mlp
