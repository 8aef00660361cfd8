#include <talus/mf/trainer.hpp>

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/profiling.hpp"
#include "data/ratings/repeats.hpp"
#include "mf/checkpoint.hpp"
#include "mf/objective/objectives.hpp"
#include "mf/options.hpp"
#include "mf/setup.hpp"
#include "mf/solvers/solver.hpp"
#include "mf/warm_start.hpp"
#include "train/assess.hpp"
#include "train/checkpoint_lock.hpp"

#include <talus/core/error.hpp>
#include <talus/mf/recommend.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace talus::mf {
namespace {

/// Sums over all entries, in scaled units.
struct Loss {
  double squared_error = 0;
  double penalty = 0;
  bool exact = false;
  std::optional<double> test_error = std::nullopt;
  std::optional<double> validation_error = std::nullopt;
  std::optional<double> test_ndcg = std::nullopt;
  std::optional<double> validation_ndcg = std::nullopt;

  double total() const { return squared_error + penalty; }
};

/// What an epoch hands to the next, apart from the parameters.
struct Progress {
  int epoch = 0;
  double step = 0;
  std::optional<Loss> loss;
  /// The loss at the start point, or of predicting zeros if that is more. Far above it is failure.
  double tolerable_loss = 0;
};

} // namespace

struct Trainer::State {
  Progress progress;
  PerSide<MatrixSlice> records;
};

struct Trainer::Impl {
  Impl(const Context& context, Setup setup)
      : context(context), options(setup.options), values(data_of(setup.train).statistics),
        progress{0, options.step, std::nullopt}, identity(std::move(setup.identity)),
        warnings(std::move(setup.warnings)), decisions(std::move(setup.decisions)),
        metadata(std::move(setup.metadata)), unused(std::move(setup.unused)),
        history(std::move(setup.history)) {
    data::RatingsData& data = data_of(setup.train);
    if (objective_of(options.method).standardizes)
      scaling = {values.mean, values.deviation > 0 ? values.deviation : 1};
    if (setup.test)
      test_values = data_of(*setup.test).statistics;
    if (setup.validation)
      validation_values = data_of(*setup.validation).statistics;
    if (setup.test && options.ndcg_top > 0)
      test = setup.test->copy(context);
    if (setup.validation && options.ndcg_top > 0) {
      validation = setup.validation->copy(context);
      trained =
          std::make_shared<EntriesByRow>(EntriesByRow::of_own(communicator_of(context), data));
    }
    HeldOut held_out;
    for (std::optional<Ratings>* set : {&setup.test, &setup.validation})
      if (set->has_value())
        held_out.push_back(&data_of(**set));
    const SolverFactory factory = factory_of(options.algorithm);
    solver = factory.make(context, data, held_out, scaling, options);
    ids = {std::move(data.rows.ids), std::move(data.columns.ids)};
    if (setup.test && !data_of(*setup.test).is_held_out)
      data::require_some_known(data_of(*setup.test).source, test_values.count,
                               solver->unseen_test_entries());
    if (solver->repeated_entries() > 0)
      warnings.push_back(
          data::describe_repeats(data.source, solver->repeated_entries(), Repeats::keep));
    if (const auto cause = factory.single_warp_cause(options);
        !cause.empty() && traits_of(context).teams)
      warnings.push_back(
          cause +
          " keeps an exact order, so only one warp of the GPU trains; a CPU build will be faster");
    if (setup.checkpoint)
      resume(*setup.checkpoint);
  }

  Context context;
  Options options;
  Scaling scaling;
  data::ValueStatistics values;
  data::ValueStatistics test_values;
  data::ValueStatistics validation_values;
  PerSide<data::Ids> ids;
  std::unique_ptr<Solver> solver;
  Progress progress;
  train::RunIdentity identity;
  std::vector<std::string> warnings;
  std::vector<std::string> decisions;
  io::Metadata metadata; ///< of the model, beyond the options
  PerSide<UnusedIds> unused;
  std::shared_ptr<const EntriesByRow> history;
  // For the NDCG, which is measured through a Model.
  std::optional<Ratings> test;
  std::optional<Ratings> validation;
  std::shared_ptr<const EntriesByRow> trained; ///< the history without `validation`
  bool has_entries = true;

  Solver& solver_for_pass() const {
    if (!has_entries)
      throw Error("this trainer has freed its entries; see `.keep_entries`");
    return *solver;
  }

  Model collect_model() const {
    const ProfilingRegion region("talus::mf::collect_model");
    io::Metadata words = describe(options);
    words["epochs"] = std::to_string(progress.epoch);
    words.insert(metadata.begin(), metadata.end());
    solver->describe(words);
    return Model(std::make_shared<ModelData>(
        ModelData{context, ids, solver->parameters(), options.rank, scaling.mean, scaling.scale,
                  std::move(words), unused, options.history ? history : nullptr}));
  }

  double ndcg_of(const Model& model, const Ratings& held_out,
                 std::shared_ptr<const EntriesByRow> seen) const {
    auto data = std::make_shared<ModelData>(data_of(model));
    data->history = std::move(seen);
    return measure_ranking(Model(std::move(data)), options.ndcg_top, held_out, nullptr).ndcg;
  }

  /// The training error is measured unless it is given.
  Loss measure(std::optional<double> running_error) const {
    const ProfilingRegion region("talus::mf::evaluate");
    const Solver::Errors errors = solver_for_pass().squared_errors(!running_error);
    Loss loss{running_error.value_or(errors.train), solver->penalty(), !running_error};
    if (test_values.count > 0 && !errors.held_out.empty())
      loss.test_error = errors.held_out.front();
    if (validation_values.count > 0 && !errors.held_out.empty())
      loss.validation_error = errors.held_out.back();
    if (options.ndcg_top == 0 || !std::isfinite(loss.total()))
      return loss;
    const Model model = collect_model();
    if (test)
      loss.test_ndcg = ndcg_of(model, *test, history);
    if (validation)
      loss.validation_ndcg = ndcg_of(model, *validation, trained);
    if (std::isnan(loss.validation_ndcg.value_or(loss.test_ndcg.value_or(0))))
      throw Error("there is no NDCG to go by, since no user of training has a held-out item that "
                  "they have not seen");
    return loss;
  }

  Loss measure_start_point() {
    const double spread =
        is_implicit(options.method)
            ? 1
            : std::hypot(values.deviation, values.mean - scaling.mean) / scaling.scale;
    const double error_of_zeros = spread * spread * static_cast<double>(values.count);
    const Loss loss = measure(options.exact_ends ? std::nullopt : std::optional(error_of_zeros));
    progress.tolerable_loss = std::max(loss.total(), error_of_zeros);
    if (!std::isfinite(loss.total()))
      throw Error("the loss is not finite before training: the values, lambda or the start factors "
                  "are too large for this precision");
    if (!std::isfinite(loss.test_error.value_or(0)))
      throw Error("the error on the test set is not finite: a value there is far larger than those "
                  "of training");
    return loss;
  }

  void resume(const train::CheckpointFile& file) {
    progress = {file.steps_done("epochs", options.epochs), file.counter("step"), std::nullopt,
                file.counter("tolerable_loss")};
    for (const Side side : both_sides)
      solver->assign(side, Solver::Extent::everything,
                     read_records(communicator_of(context), file, side));
    progress.loss = measure(std::nullopt);
  }

  Loss latest_loss() {
    if (!progress.loss)
      progress.loss = measure_start_point();
    return *progress.loss;
  }

  void require_loss_below(double factor) const {
    const double loss = progress.loss.value_or(Loss{}).total();
    if (std::isfinite(loss) && (std::isinf(factor) || loss <= factor * progress.tolerable_loss))
      return;
    throw Error(fmt::format("training diverged in epoch {}: the loss {}; try a step smaller than "
                            "{:g}",
                            progress.epoch,
                            std::isfinite(loss)
                                ? fmt::format("grew {:.3g} times", loss / progress.tolerable_loss)
                                : "is not finite",
                            options.step));
  }

  Metrics metrics(const Loss& loss) const {
    const auto rmse = [&](double sum, std::int64_t entries) {
      return scaling.scale * std::sqrt(sum / static_cast<double>(entries));
    };
    const auto squared = [](double x) { return x * x; };
    Metrics result;
    result.test_ndcg = loss.test_ndcg;
    result.validation_ndcg = loss.validation_ndcg;
    const bool implicit = is_implicit(options.method);
    const auto mean = [&](double sum, std::int64_t entries) {
      return implicit ? sum / static_cast<double>(entries) : squared(rmse(sum, entries));
    };
    result.train_loss = mean(loss.total(), values.count);
    if (loss.test_error)
      result.test_loss = mean(*loss.test_error, test_values.count);
    if (loss.validation_error)
      result.validation_loss = mean(*loss.validation_error, validation_values.count);
    if (!implicit)
      result.train_rmse = rmse(loss.squared_error, values.count);
    if (!implicit && loss.test_error)
      result.test_rmse = rmse(*loss.test_error, test_values.count);
    return result;
  }
};

Trainer::Trainer(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test)
    : Trainer(context, std::move(train), options, std::move(test), nullptr) {}

Trainer::Trainer(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test, const Model& start)
    : Trainer(context, std::move(train), options, std::move(test), &start) {}

Trainer::Trainer(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test, const Model* start)
    : starts_from_model_(start != nullptr) {
  const ProfilingRegion region("talus::mf::setup");
  impl_ = std::make_unique<Impl>(
      context, make_setup(context, std::move(train), options, std::move(test), start));
  if (start == nullptr)
    return;
  impl_->options.exact_ends = true;
  if (impl_->progress.loss) // a checkpoint has taken its place
    return;
  for (const Side side : both_sides)
    start_from(data_of(*start), side, impl_->ids[side], impl_->scaling, *impl_->solver);
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

EpochReport Trainer::step() {
  const ProfilingRegion region("talus::mf::epoch");
  Progress& progress = impl_->progress;
  const Options& options = impl_->options;
  const double before = impl_->latest_loss().total();
  const double step = progress.step;
  const Solver::Epoch epoch = impl_->solver_for_pass().train(progress.epoch + 1, step);
  ++progress.epoch;
  const Loss loss =
      impl_->measure(options.exact_loss ? std::nullopt : std::optional(epoch.squared_error));
  progress.loss = loss;
  // The bold driver can recover from any finite loss.
  impl_->require_loss_below(options.bold_driver ? INFINITY : 1e4);
  if (options.bold_driver)
    progress.step *=
        loss.total() < before ? options.increase_step_factor : options.decrease_step_factor;
  return {progress.epoch,
          epoch.updates.value_or(impl_->values.count),
          step,
          epoch.timing,
          impl_->metrics(loss),
          epoch.traffic};
}

Metrics Trainer::evaluate() {
  if (!impl_->latest_loss().exact)
    impl_->progress.loss = impl_->measure(std::nullopt);
  return impl_->metrics(impl_->latest_loss());
}

std::optional<std::string> Trainer::shortfall() const {
  const std::optional<Loss> loss = impl_->progress.loss;
  if (is_implicit(options().method) || !loss)
    return std::nullopt;
  const Metrics metrics = impl_->metrics(*loss);
  auto [set, rmse, values] = std::tuple("training", metrics.train_rmse.value_or(0), impl_->values);
  if (metrics.test_rmse)
    std::tie(set, rmse, values) = std::tuple("test", *metrics.test_rmse, impl_->test_values);
  else if (metrics.validation_loss)
    std::tie(set, rmse, values) =
        std::tuple("validation", std::sqrt(*metrics.validation_loss), impl_->validation_values);
  const double trivial = std::hypot(values.deviation, values.mean - impl_->values.mean);
  // The running error of the first epochs says little about where they ended.
  const bool is_telling = loss->exact || metrics.test_rmse || metrics.validation_loss;
  if (trivial == 0 || rmse < (is_telling ? train::least_rmse_gain : 1.1) * trivial)
    return std::nullopt;
  return fmt::format("on the {} entries, the model is no better than the trivial predictor: its "
                     "RMSE of {:.4g} is not clearly below the {:.4g} of always the mean",
                     set, rmse, trivial);
}

Model Trainer::model() const {
  impl_->require_loss_below(2);
  return impl_->collect_model();
}

void Trainer::set_factors(Side side, const MatrixSlice& vectors) {
  communicator_of(impl_->context).agree([&] {
    const std::span values(vectors.values.data(), vectors.values.size());
    if (impl_->options.nonnegative && std::ranges::any_of(values, [](double x) { return x < 0; }))
      throw Error("some factors are negative");
  });
  impl_->solver->assign(side, Solver::Extent::vectors, vectors);
  impl_->progress.loss.reset();
  impl_->options.exact_ends = true;
}

void Trainer::free_entries() {
  impl_->solver->free_entries();
  impl_->has_entries = false;
}

std::shared_ptr<const Trainer::State> Trainer::state() const {
  return std::make_shared<State>(
      State{impl_->progress,
            {impl_->solver->everything(Side::rows), impl_->solver->everything(Side::columns)}});
}

void Trainer::restore(const State& state) {
  for (const Side side : both_sides)
    impl_->solver->assign(side, Solver::Extent::everything, state.records[side]);
  impl_->progress = state.progress;
}

std::function<void()> Trainer::snapshot() {
  return [impl = impl_.get(), progress = impl_->progress, restore = impl_->solver->snapshot()] {
    restore();
    impl->progress = progress;
  };
}

bool Trainer::resume(const std::string& suffix) {
  const auto file = train::CheckpointFile::find(communicator_of(impl_->context),
                                                impl_->options.checkpoint, suffix, impl_->identity);
  if (file)
    impl_->resume(*file);
  return file != nullptr;
}

void Trainer::checkpoint() const {
  const train::CheckpointLock lock =
      train::lock_for_writing(communicator_of(context()), options().checkpoint);
  checkpoint({options().checkpoint.path});
}

void Trainer::checkpoint(const detail::CheckpointTarget& target) const {
  impl_->latest_loss();
  const auto now = state();
  const Progress& progress = now->progress;
  train::write_checkpoint(communicator_of(impl_->context), target, impl_->identity,
                          {{"epochs", progress.epoch},
                           {"step", progress.step},
                           {"tolerable_loss", progress.tolerable_loss}},
                          record_tensors(now->records));
}

const Options& Trainer::options() const {
  return impl_->options;
}

const Context& Trainer::context() const {
  return impl_->context;
}

int Trainer::epoch() const {
  return impl_->progress.epoch;
}

const std::vector<std::string>& Trainer::warnings() const {
  return impl_->warnings;
}

const std::vector<std::string>& Trainer::decisions() const {
  return impl_->decisions;
}

std::int64_t Trainer::repeated_entries() const {
  return impl_->solver->repeated_entries();
}

std::int64_t Trainer::unseen_test_entries() const {
  return impl_->solver->unseen_test_entries();
}

} // namespace talus::mf
