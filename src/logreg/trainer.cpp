#include <talus/logreg/trainer.hpp>

#include "coding/construction.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/scoped_value.hpp"
#include "core/util/timer.hpp"
#include "logreg/checkpoint.hpp"
#include "logreg/defaults.hpp"
#include "logreg/held_out.hpp"
#include "logreg/kernels/gradient.hpp"
#include "logreg/penalties.hpp"
#include "train/assess.hpp"
#include "train/earlier_run.hpp"
#include "train/loop.hpp"
#include "train/suspension.hpp"

#include <fmt/format.h>

namespace talus::logreg {
namespace {

coding::Reducer make_reducer(const Context& context, const Setup& setup) {
  const Options& options = setup.options;
  coding::ReducerOptions reducing = options.reducer;
  if (options.row_seconds > 0)
    communicator_of(context).agree([&] {
      const coding::Code code(std::max(1, context.size() - 1), options.code);
      reducing.simulation.partition_seconds +=
          options.row_seconds * static_cast<double>(setup.sizes.rows) / code.partitions();
    });
  return {context, options.code, setup.schema.point_length(), reducing};
}

} // namespace

struct Trainer::State {
  optim::DescentState descent;
};

class Trainer::Impl {
public:
  /// `start` may be null.
  static std::unique_ptr<Impl> make(const Context& context, Dataset train, const Options& given,
                                    const std::optional<Dataset>& test, const ModelData* start) {
    // A checkpoint knows the data as it was given, before its labels are coded.
    std::optional<Dataset> uncoded;
    if (!given.checkpoint.path.empty())
      uncoded = train;
    Setup setup = make_setup(context, std::move(train), given, test, start);
    train::RunIdentity identity;
    if (uncoded)
      identity = identity_of(communicator_of(context), *uncoded, setup.identifying);
    uncoded.reset();
    identity.settings[train::chosen_key] = setup.chosen;
    return std::make_unique<Impl>(context, setup, std::move(identity), test);
  }

  Impl(const Context& context, const Setup& setup, train::RunIdentity identity,
       const std::optional<Dataset>& test)
      : options(setup.options), reducer(make_reducer(context, setup)), context_(context),
        schema_(setup.schema), identity_(std::move(identity)), rows_(setup.sizes.rows),
        trivial_loss_(setup.trivial_loss), reweighted_(setup.train.weights.has_value()),
        notes_(setup.notes), standardization_(setup.standardization) {
    comm().on_root([&] {
      descent_ = make_descent(context.space(), setup);
      penalties_ = std::make_unique<Penalties>(context.space(), setup);
      if (train::CheckpointFile::open(communicator_of(alone_), options.checkpoint, "logreg"))
        resume(*descent_, {});
    });
    take_partitions(setup.train);
    if (setup.validation)
      validation_.emplace(context, *setup.validation, schema_);
    if (test)
      take_test_set(*test);
  }

  const Context& context() const { return context_; }

  void checkpoint(const detail::CheckpointTarget& target) const {
    write_descent(alone_, target, identity_, descent().state());
  }

  bool resume(optim::Descent& into, const std::string& suffix) const {
    const auto file =
        train::CheckpointFile::find(communicator_of(alone_), options.checkpoint, suffix, identity_);
    if (file)
      into.restore(
          read_descent(context_.space(), *file, options.iterations.value_or(0), into.state()));
    return file != nullptr;
  }

  void run(const std::function<void()>& coordinate) {
    const auto gradient = [this](const Vector<const double>& points, int partition,
                                 const Vector<double>& sum) {
      return partitions_.at(partition)(points, sum);
    };
    reducer.run(gradient, [&] {
      const ScopedValue scope(coordinating_, true);
      coordinate();
    });
  }

  optim::Descent& descent() const {
    if (!coordinating_)
      throw Error("this is for the coordinator, inside `Trainer::run`");
    return *descent_;
  }

  IterationReport step() {
    const ProfilingRegion region("talus::logreg::iteration");
    const Timer timer;
    IterationReport report;
    report.step = descent().step(objective(report));
    report.iteration = descent().state().iteration;
    Timing& timing = report.timing;
    timing.seconds = timer.seconds();
    timing.compute_seconds = timing.seconds - timing.comm_seconds - timing.wait_seconds;
    if (!std::isfinite(descent().state().value))
      throw Error(fmt::format("training diverged in iteration {}; use a smaller `.step` than {}, "
                              "or `.optimizer = lbfgs`",
                              report.iteration, options.step));
    report.evaluation =
        evaluate(options.evaluate_every > 0 && report.iteration % options.evaluate_every == 0);
    return report;
  }

  Evaluation evaluate(bool with_test) {
    const ProfilingRegion region("talus::logreg::evaluate");
    IterationReport unused;
    descent().start(objective(unused));
    const double value = descent().state().value;
    Evaluation evaluation{value, value - penalties_->value(descent().point()), std::nullopt};
    if (test_ && with_test)
      evaluation.test = test_->measure(model_point());
    if (validation_ && with_test)
      evaluation.validation = validation_->measure(model_point());
    return evaluation;
  }

  std::optional<Assessment> assess() const {
    descent(); // throws outside `run`
    const std::optional<HeldOut>& rows = test_ ? test_ : validation_;
    if (!rows)
      return std::nullopt;
    Assessment assessment = rows->assess(model());
    assessment.of_validation = !test_;
    return assessment;
  }

  Model model() const {
    std::vector<double> point(schema_.point_length());
    std::string iterations;
    if (descent_) {
      point = copy_to_host(context_.space(), model_point());
      iterations = std::to_string(descent_->state().iteration);
    }
    const Context& owners = coordinating_ ? alone_ : context_;
    communicator_of(owners).broadcast(point);
    communicator_of(owners).broadcast(iterations);
    io::Metadata metadata = describe(options);
    metadata["iterations"] = iterations;
    metadata[train::chosen_key] = identity_.settings.at(train::chosen_key);
    metadata["scheme"] = name_in(coding::scheme_names, reducer.code().scheme());
    return Model(std::make_shared<ModelData>(owners, schema_, point, std::move(metadata)));
  }

  std::optional<std::string> shortfall() {
    if (const std::optional<Assessment> held_out = assess())
      return train::shortfall_of(*held_out, held_out->of_validation ? "validation" : "test",
                                 reweighted_);
    constexpr double least_gain = 0.99;
    const double loss = evaluate(false).log_loss;
    if (loss < least_gain * trivial_loss_)
      return std::nullopt;
    return fmt::format("on the training rows, the model is no better than the trivial predictor: "
                       "its log loss is {:.4g}, and the shares of the classes alone have {:.4g}",
                       loss, trivial_loss_);
  }

  const std::vector<std::string>& notes() const { return notes_; }

  const Options options;
  coding::Reducer reducer;

private:
  const Communicator& comm() const { return communicator_of(context_); }

  void take_partitions(const Dataset& train) {
    const ProfilingRegion region("talus::logreg::take_partitions");
    const std::vector<int>& own = reducer.own_partitions();
    const std::int64_t most = comm().max(std::ssize(own));
    for (std::int64_t i = 0; i < most; ++i) {
      const bool wants = i < std::ssize(own);
      const Dataset part = data::take_rows(
          comm(), train, wants ? share(rows_, own[i], reducer.code().partitions()) : Range{});
      comm().agree([&] {
        if (wants)
          partitions_.emplace(
              own[i], make_gradient(context_, part, static_cast<int>(schema_.classes.size())));
      });
    }
  }

  void take_test_set(const Dataset& test) {
    test_.emplace(context_, schema_.admit(comm(), test), schema_);
  }

  Vector<const double> model_point() const { return standardization_.to_model(descent_->point()); }

  /// Each evaluation is a round, and is counted in `report`.
  optim::Objective objective(IterationReport& report) {
    return [this, &report](const Vector<const double>& points, const Vector<double>& gradient) {
      coding::Round round = reducer.reduce(standardization_.to_model(points), gradient);
      ++report.rounds;
      report.timing.comm_seconds += round.timing.comm_seconds;
      report.timing.wait_seconds += round.timing.wait_seconds;
      report.reply_seconds = std::move(round.reply_seconds);

      standardization_.pull_back(gradient);
      penalties_->complete(gradient, points);
      const double mean = 1 / static_cast<double>(rows_);
      return mean * round.loss +
             penalties_->value(part_of(points, points.size() - gradient.size(), gradient.size()));
    };
  }

  Context context_;
  Context alone_{MPI_COMM_SELF, context_.space()};
  Schema schema_;
  train::RunIdentity identity_;
  std::int64_t rows_;
  double trivial_loss_;
  bool reweighted_;
  std::vector<std::string> notes_;
  std::map<int, Gradient> partitions_;
  // These are rank 0's.
  Standardization standardization_;
  std::unique_ptr<optim::Descent> descent_;
  std::unique_ptr<Penalties> penalties_;
  std::optional<HeldOut> test_;
  std::optional<HeldOut> validation_;
  bool coordinating_ = false;
};

Trainer::Trainer(const Context& context, Dataset train, const Options& options,
                 const std::optional<Dataset>& test)
    : impl_(Impl::make(context, std::move(train), options, test, nullptr)) {}

Trainer::Trainer(const Context& context, Dataset train, const Options& options,
                 const std::optional<Dataset>& test, const Model& start)
    : impl_(Impl::make(context, std::move(train), options, test, start.data_.get())),
      starts_from_model_(true) {}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::run(const std::function<void()>& coordinate) {
  impl_->run(coordinate);
}

Model Trainer::model() const {
  return impl_->model();
}

const Options& Trainer::options() const {
  return impl_->options;
}

const coding::Code& Trainer::code() const {
  return impl_->reducer.code();
}

const Context& Trainer::context() const {
  return impl_->context();
}

IterationReport Trainer::step() {
  return impl_->step();
}

Evaluation Trainer::evaluate() {
  return impl_->evaluate(true);
}

std::optional<Assessment> Trainer::assess() {
  return impl_->assess();
}

int Trainer::iteration() const {
  return impl_->descent().state().iteration;
}

bool Trainer::converged() const {
  return impl_->descent().state().converged;
}

std::optional<std::string> Trainer::shortfall() {
  return impl_->shortfall();
}

std::vector<std::string> Trainer::notes() const {
  return impl_->notes();
}

bool Trainer::stalled() const {
  return impl_->descent().state().stalled();
}

std::shared_ptr<const Trainer::State> Trainer::state() const {
  return std::make_shared<State>(State{impl_->descent().state().copy(context().space())});
}

void Trainer::restore(const State& state) {
  impl_->descent().restore(state.descent);
}

std::function<void()> Trainer::snapshot() {
  return [impl = impl_.get(), kept = state()] { impl->descent().restore(kept->descent); };
}

void Trainer::checkpoint() const {
  impl_->descent(); // throws outside `run`, where ranks would wait for each other's lock
  const train::CheckpointLock lock =
      train::lock_for_writing(Communicator(MPI_COMM_SELF), options().checkpoint);
  checkpoint({options().checkpoint.path});
}

void Trainer::checkpoint(const detail::CheckpointTarget& target) const {
  impl_->checkpoint(target);
}

bool Trainer::resume(const std::string& suffix) {
  return impl_->resume(impl_->descent(), suffix);
}

Model train(Trainer& trainer, const Callbacks& callbacks) {
  const Options& options = trainer.options();
  const auto test_loss_in = [](const Evaluation& evaluation) {
    const auto& metrics = evaluation.validation ? evaluation.validation : evaluation.test;
    return metrics ? std::optional(metrics->log_loss) : std::nullopt;
  };
  const train::Workload<IterationReport> workload{
      .steps_done = [&] { return trainer.iteration(); },
      .complete = [&] { return trainer.converged() || trainer.iteration() >= options.iterations; },
      .measure_test_loss = [&] { return test_loss_in(trainer.evaluate()); },
      .test_loss_in =
          [&](const IterationReport& report) { return test_loss_in(report.evaluation); },
      .on_step = callbacks.on_iteration};
  train::Outcome outcome = train::Outcome::finished; // only rank 0 learns another
  trainer.run([&] {
    outcome = train::run_training_loop(Communicator(MPI_COMM_SELF), trainer, workload);
    if (outcome == train::Outcome::finished && callbacks.on_finish)
      callbacks.on_finish(trainer.model());
  });
  if (communicator_of(trainer.context()).sum(outcome == train::Outcome::suspended ? 1 : 0) > 0) {
    train::take_suspension_request(); // one signal reaches many ranks, and some report it late
    train::throw_suspended(options.checkpoint);
  }
  return trainer.model();
}

Model train(const Context& context, Dataset data, const Options& options,
            const Callbacks& callbacks) {
  Options own = options;
  const auto test = train::hold_out_for(own, context, data);
  Trainer trainer(context, std::move(data), own, test);
  return train(trainer, callbacks);
}

} // namespace talus::logreg
