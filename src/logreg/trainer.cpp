#include <talus/logreg/trainer.hpp>

#include "coding/construction.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/scoped_value.hpp"
#include "core/util/timer.hpp"
#include "io/features/encoding.hpp"
#include "io/features/origin.hpp"
#include "logreg/checkpoint.hpp"
#include "logreg/kernels/gradient.hpp"
#include "logreg/model_data.hpp"
#include "logreg/setup.hpp"
#include "logreg/test_measure.hpp"
#include "train/loop.hpp"
#include "train/suspension.hpp"

#include <fmt/format.h>

namespace talus::logreg {
namespace {

/// The labels of `train` alone, unless it has lost a class to a `test` set that was held out of it.
Dataset labels_to_learn(const Communicator& comm, const Dataset& train,
                        const std::optional<Dataset>& test) {
  if (!test || !test->origin || !test->origin->is_held_out || !train.labels || !test->labels ||
      test->label_names != train.label_names)
    return train;
  io::require_consistent(comm, *test);
  const HostVector<double> labels("talus::logreg::labels", train.rows() + test->rows());
  std::copy_n(test->labels->data(), test->rows(),
              std::copy_n(train.labels->data(), train.rows(), labels.data()));
  const std::span own(train.labels->data(), train.labels->size());
  const double highest = comm.max(own.empty() ? -HUGE_VAL : std::ranges::max(own));
  if (comm.sum(std::ssize(own) - std::ranges::count(own, highest)) > 0)
    return train;
  return {HostMatrix<double>("talus::logreg::none", labels.size(), 0), labels, train.label_names,
          false, train.source};
}

Schema schema_of(const Communicator& comm, const Dataset& train,
                 const std::optional<Dataset>& test) {
  io::require_consistent(comm, train);
  if (train.encoding && train.encoding->width != train.columns())
    throw Error(fmt::format("{}: there are {} features, but its encoding has {}", train.source,
                            train.columns(), train.encoding->width));
  return {io::two_classes(comm, labels_to_learn(comm, train, test)),
          train.encoding ? train.encoding
                         : std::make_shared<const Encoding>(Encoding{train.columns()})};
}

coding::Reducer make_reducer(const Context& context, const Options& options,
                             const FeatureSizes& sizes) {
  coding::ReducerOptions reducing = options.reducer;
  if (options.row_seconds > 0)
    communicator_of(context).agree([&] {
      const coding::Code code(std::max(1, context.size() - 1), options.code);
      reducing.simulation.partition_seconds +=
          options.row_seconds * static_cast<double>(sizes.rows) / code.partitions();
    });
  return {context, options.code, std::ssize(sizes.squares), reducing};
}

} // namespace

struct Trainer::State {
  optim::DescentState descent;
};

class Trainer::Impl {
public:
  Impl(const Context& context, Dataset train, const Options& given, const FeatureSizes& sizes,
       Schema schema)
      : options(completed(given, sizes)), reducer(make_reducer(context, options, sizes)),
        context_(context), schema_(std::move(schema)), rows_(sizes.rows), columns_(train.columns()),
        has_offset_(std::ranges::count_if(
                        sizes.offsets,
                        [](const OffsetColumn& column) { return column.variance > 0; }) > 0 &&
                    std::ranges::count(sizes.offsets, 0.0, &OffsetColumn::variance) == 0) {
    if (!options.checkpoint.path.empty()) {
      Options identifying = options;
      identifying.step = given.step;
      identity_ = identity_of(comm(), train, identifying);
    }
    comm().on_root([&] {
      descent_ = make_descent(context.space(), options, sizes);
      if (train::CheckpointFile::open(communicator_of(alone_), options.checkpoint, "logreg"))
        resume(*descent_, {});
    });
    take_partitions(io::with_signs(comm(), std::move(train), schema_.classes));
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

  void take_test_set(const Dataset& test) {
    const std::int64_t rows = comm().sum(test.rows());
    const Dataset admitted = schema_.admit(comm(), test);
    if (!admitted.labels || rows == 0)
      throw Error(fmt::format("{}: a test set needs samples with labels; see `.label_column`, or "
                              "give their file, as in `.labels_path`",
                              test.source));
    const Dataset all = io::take_samples(comm(), admitted, {0, comm().is_root() ? rows : 0});
    comm().on_root([&] { test_ = make_test_measure(context_, all); });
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
    Evaluation evaluation{value, value - penalty(descent().point()), std::nullopt};
    if (test_ && with_test)
      evaluation.test = test_(descent().point());
    return evaluation;
  }

  Model model() const {
    const HostVector<double> point("talus::logreg::point", columns_ + 1);
    std::string iterations;
    if (descent_) {
      copy_and_wait(context_.space(), point, descent_->point());
      iterations = std::to_string(descent_->state().iteration);
    }
    const Context& owners = coordinating_ ? alone_ : context_;
    communicator_of(owners).broadcast({point.data(), point.size()});
    communicator_of(owners).broadcast(iterations);
    io::Metadata metadata = describe(options);
    metadata["iterations"] = iterations;
    metadata["scheme"] = name_in(coding::scheme_names, reducer.code().scheme());
    return Model(
        std::make_shared<ModelData>(ModelData{owners, schema_, point, std::move(metadata)}));
  }

  std::vector<std::string> notes() const {
    constexpr double tolerable = 0.03;
    const double excess = copy_to_host(context_.space(), calibration_error_)[0];
    if (!options.intercept && std::abs(excess) > tolerable)
      return {fmt::format(
          "on average the model gives the class {} a probability that is {:.2f} too {}; "
          "`.intercept` would correct that, and is likely to raise the accuracy",
          schema_.classes[1], std::abs(excess), excess > 0 ? "high" : "low")};
    if (!options.intercept && has_offset_)
      return {"a feature is far from 0 for its spread, as dates are, and can tell little without "
              "`.intercept`"};
    return {};
  }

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
      const Dataset part = io::take_samples(
          comm(), train, wants ? share(rows_, own[i], reducer.code().partitions()) : Range{});
      comm().agree([&] {
        if (wants)
          partitions_.emplace(own[i], make_gradient(context_, part));
      });
    }
  }

  Vector<const double> weights_in(const Vector<const double>& point) const {
    return part_of(point, 0, columns_);
  }

  double penalty(const Vector<const double>& point) const {
    return options.lambda.value_or(0) * dot(context_.space(), weights_in(point), weights_in(point));
  }

  /// Each evaluation is a round, and is counted in `report`.
  optim::Objective objective(IterationReport& report) {
    return [this, &report](const Vector<const double>& points, const Vector<double>& gradient) {
      coding::Round round = reducer.reduce(points, gradient);
      ++report.rounds;
      report.timing.comm_seconds += round.timing.comm_seconds;
      report.timing.wait_seconds += round.timing.wait_seconds;
      report.reply_seconds = std::move(round.reply_seconds);

      const double mean = 1 / static_cast<double>(rows_);
      const Vector<double> by_weights = part_of(gradient, 0, columns_);
      const Vector<double> by_intercept = part_of(gradient, columns_, 1);
      combine(context_.space(), by_weights, mean, by_weights, 2 * options.lambda.value_or(0),
              weights_in(points));
      scale(context_.space(), calibration_error_, mean, by_intercept);
      scale(context_.space(), by_intercept, options.intercept ? mean : 0, by_intercept);
      return mean * round.loss +
             penalty(part_of(points, points.size() - gradient.size(), gradient.size()));
    };
  }

  Context context_;
  Context alone_{MPI_COMM_SELF, context_.space()};
  Schema schema_;
  train::RunIdentity identity_;
  std::int64_t rows_;
  std::int64_t columns_;
  bool has_offset_; ///< and no constant column, which would serve as an intercept
  std::map<int, Gradient> partitions_;
  // These are rank 0's.
  std::unique_ptr<optim::Descent> descent_;
  TestMeasure test_;
  /// The mean predicted probability, less the share of the second class.
  Vector<double> calibration_error_ =
      zeros<Vector<double>>(context_.space(), "talus::logreg::calibration", 1);
  bool coordinating_ = false;
};

Trainer::Trainer(const Context& context, Dataset train, const Options& options,
                 const std::optional<Dataset>& test) {
  const Communicator& comm = communicator_of(context);
  require_valid(comm, options);
  if (options.patience != 0 && (options.patience < 0 || !test || options.evaluate_every == 0))
    throw OptionError(
        "`.patience` must not be negative, and needs a test set that is evaluated during training");
  Schema schema = schema_of(comm, train, test);
  const FeatureSizes sizes = measure_features(comm, train);
  impl_ = std::make_unique<Impl>(context, std::move(train), options, sizes, std::move(schema));
  if (test)
    impl_->take_test_set(*test);
}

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

int Trainer::iteration() const {
  return impl_->descent().state().iteration;
}

bool Trainer::converged() const {
  return impl_->descent().state().converged;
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
    return evaluation.test ? std::optional(evaluation.test->log_loss) : std::nullopt;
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
  const auto test = train::hold_out_for(options.patience, context, data);
  Trainer trainer(context, std::move(data), options, test);
  return train(trainer, callbacks);
}

} // namespace talus::logreg
