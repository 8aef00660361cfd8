#include <talus/mf/trainer.hpp>

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/profiling.hpp"
#include "io/ratings/repeats.hpp"
#include "io/text/fields.hpp"
#include "machine/memory.hpp"
#include "mf/checkpoint.hpp"
#include "mf/layout/row_layout.hpp"
#include "mf/objective/objectives.hpp"
#include "mf/options.hpp"
#include "mf/recommend/popularity.hpp"
#include "mf/solvers/solver.hpp"
#include "mf/warm_start.hpp"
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
  double test_squared_error = 0;
  bool exact = false;
  std::optional<double> test_ndcg = std::nullopt;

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

void require_entries(const io::RatingsData& ratings, Method method) {
  if (ratings.statistics.count == 0)
    throw Error(fmt::format("{}: there are no entries", ratings.source));
  if (!ratings.has_values && !is_implicit(method))
    throw Error(
        fmt::format("{}: the entries have no values; for implicit feedback, use `.method = als`",
                    ratings.source));
}

void require_same_order(const io::RatingsData& train, const io::RatingsData& test) {
  if (train.headings.empty() || test.headings.empty())
    return;
  const std::string rows = io::lowercase(train.headings[0]);
  const std::string columns = io::lowercase(train.headings[1]);
  if (rows != columns && io::lowercase(test.headings[0]) == columns &&
      io::lowercase(test.headings[1]) == rows)
    throw Error(fmt::format("{}: the ids are in the other order than in training; name them, as in "
                            "`.columns = {},{},3`",
                            test.source, rows, columns));
}

void require_memory(const Communicator& comm, const io::RatingsData& ratings,
                    const Options& options) {
  const bool squares = objective_of(options.method).with_squares;
  const std::size_t record_bytes =
      options.precision == Precision::float32
          ? RowLayout::make<float>(options.rank, squares).width * sizeof(float)
          : RowLayout::make<double>(options.rank, squares).width * sizeof(double);
  const auto records = static_cast<double>(ratings.rows.ids.count() + ratings.columns.ids.count());
  const double needed =
      records * static_cast<double>(record_bytes) * comm.node().size() / comm.size();
  comm.agree([&] {
    machine::require_memory(host_backend ? needed : 0,
                            fmt::format("{}: factors of rank {} for {} rows and {} columns",
                                        ratings.source, options.rank, ratings.rows.ids.count(),
                                        ratings.columns.ids.count()),
                            "lower the rank, or use more nodes");
  });
}

Options complete(const Context& context, const io::RatingsData& ratings, Options options,
                 const train::CheckpointFile* earlier) {
  const Communicator& comm = communicator_of(context);
  comm.agree([&] { validate(options); });
  comm.require_same("the options",
                    fmt::format("{} {} {} {} {} {} {} {}", describe(options), options.epochs,
                                options.ndcg_top, options.patience, options.exact_loss,
                                options.max_seconds, options.exact_ends, options.keep_entries));
  const SolverFactory factory = factory_of(options.algorithm);
  if (options.grid == 0 && earlier != nullptr &&
      std::ranges::count(factory.layout_options, "grid") == 0)
    options.grid =
        static_cast<int>(std::clamp<double>(earlier->numeric_option("grid"), 1, largest_grid));
  options = factory.complete(context, ratings, options);
  if (options.method == Method::als && options.patience > 0 && options.ndcg_top == 0)
    options.ndcg_top = 10;
  options.exact_loss = options.exact_loss || options.bold_driver;
  options.exact_ends = options.exact_ends || options.exact_loss || options.epochs == 0 ||
                       options.method != Method::recommender || options.patience > 0 ||
                       !options.checkpoint.path.empty();
  if (objective_of(options.method).standardizes && ratings.statistics.deviation == 0)
    options.start = Start::zeros; // the mean already explains everything
  return options;
}

} // namespace

/// Copies of the ratings, for `Options::ndcg_top`.
struct RankingSets {
  Ratings seen;
  Ratings test;
};

struct Trainer::State {
  Progress progress;
  PerSide<MatrixSlice> records;
};

struct Trainer::Impl {
  Context context;
  Options options;
  Scaling scaling;
  io::ValueStatistics values;
  std::int64_t test_entries = 0;
  PerSide<io::Ids> ids;
  std::unique_ptr<Solver> solver;
  Progress progress;
  train::RunIdentity identity;
  std::vector<std::string> warnings;
  std::vector<std::string> headings; ///< of the training file
  io::Metadata popular;              ///< the items with the most entries, as a model keeps them
  std::optional<RankingSets> ranking;
  bool has_entries = true;

  Solver& solver_for_pass() const {
    if (!has_entries)
      throw Error("this trainer has freed its entries; see `.keep_entries`");
    return *solver;
  }

  Model collect_model() const {
    const ProfilingRegion region("talus::mf::collect_model");
    io::Metadata metadata = describe(options);
    metadata["epochs"] = std::to_string(progress.epoch);
    metadata.insert(popular.begin(), popular.end());
    record_headings(headings, metadata);
    solver->describe(metadata);
    return Model(
        std::make_shared<ModelData>(ModelData{context, ids, solver->parameters(), options.rank,
                                              scaling.mean, scaling.scale, std::move(metadata)}));
  }

  /// The training error is measured unless it is given.
  Loss measure(std::optional<double> running_error) const {
    const ProfilingRegion region("talus::mf::evaluate");
    const Solver::Errors errors = solver_for_pass().squared_errors(!running_error);
    Loss loss{running_error.value_or(errors.train), solver->penalty(), errors.test, !running_error};
    if (ranking && std::isfinite(loss.total()))
      loss.test_ndcg =
          measure_ranking(collect_model(), options.ndcg_top, ranking->test, &ranking->seen).ndcg;
    if (loss.test_ndcg && std::isnan(*loss.test_ndcg))
      throw Error("there is no NDCG to go by, since no user of training has a test item that they "
                  "have not seen");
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
    if (!std::isfinite(loss.test_squared_error))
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
    if (is_implicit(options.method)) {
      result.train_loss = loss.total() / static_cast<double>(values.count);
      if (test_entries > 0 && objective_of(options.method).pairwise)
        result.test_loss = loss.test_squared_error / static_cast<double>(test_entries);
      return result;
    }
    result.train_loss = squared(rmse(loss.total(), values.count));
    result.train_rmse = rmse(loss.squared_error, values.count);
    if (test_entries > 0) {
      result.test_rmse = rmse(loss.test_squared_error, test_entries);
      result.test_loss = squared(*result.test_rmse);
    }
    return result;
  }
};

Trainer::Trainer(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test) {
  const ProfilingRegion region("talus::mf::setup");
  io::RatingsData& data = data_of(train);
  io::RatingsData* test_data = test ? &data_of(*test) : nullptr;
  const Communicator& comm = communicator_of(context);
  for (io::RatingsData* counts : {&data, test_data})
    if (options.method == Method::als && counts != nullptr && counts->statistics.count > 0)
      io::keep_positive(comm, *counts);
  const auto earlier = train::CheckpointFile::open(comm, options.checkpoint, "mf");
  const Options chosen = complete(context, data, options, earlier.get());
  require_entries(data, chosen.method);
  if (test_data != nullptr) {
    require_entries(*test_data, chosen.method);
    require_same_order(data, *test_data);
  }
  require_memory(comm, data, chosen);
  train::RunIdentity identity =
      options.checkpoint.path.empty() ? train::RunIdentity{} : identity_of(comm, data, chosen);
  if (earlier)
    earlier->require_identity(identity);

  const io::ValueStatistics& values = data.statistics;
  Scaling scaling;
  if (objective_of(chosen.method).standardizes)
    scaling = {values.mean, values.deviation > 0 ? values.deviation : 1};
  const SolverFactory factory = factory_of(chosen.algorithm);
  if (chosen.ndcg_top > 0 && !test)
    throw OptionError("NDCG needs a test set; give `.test` or `.fraction`");
  std::optional<RankingSets> ranking;
  if (chosen.ndcg_top > 0 && test)
    ranking = RankingSets{train.copy(context), test->copy(context)};
  io::Metadata popular = record_popular(comm, data);
  auto solver = factory.make(context, data, test_data, scaling, chosen);
  if (test_data != nullptr && !test_data->is_held_out)
    io::require_some_known(test_data->source, test_data->statistics.count,
                           solver->unseen_test_entries());
  std::vector<std::string> warnings;
  if (solver->repeated_entries() > 0)
    warnings.push_back(
        io::describe_repeats(data.source, solver->repeated_entries(), Repeats::keep));
  if (const auto cause = factory.single_warp_cause(chosen);
      !cause.empty() && traits_of(context).teams)
    warnings.push_back(
        cause +
        " keeps an exact order, so only one warp of the GPU trains; a CPU build will be faster");
  impl_ = std::make_unique<Impl>(Impl{context,
                                      chosen,
                                      scaling,
                                      values,
                                      test_data != nullptr ? test_data->statistics.count : 0,
                                      {std::move(data.rows.ids), std::move(data.columns.ids)},
                                      std::move(solver),
                                      {0, chosen.step, std::nullopt},
                                      std::move(identity),
                                      std::move(warnings),
                                      data.headings,
                                      std::move(popular),
                                      std::move(ranking)});
  if (earlier)
    impl_->resume(*earlier);
}

Trainer::Trainer(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test, const Model& start)
    : Trainer(context, with_ids_of(data_of(start), options, std::move(train)), options,
              std::move(test)) {
  starts_from_model_ = true; // NOLINT(*-prefer-member-initializer): this constructor delegates
  impl_->options.exact_ends = true;
  if (impl_->progress.loss) // a checkpoint has taken its place
    return;
  for (const Side side : both_sides)
    start_from(data_of(start), side, impl_->ids[side], impl_->scaling, *impl_->solver);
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

std::int64_t Trainer::repeated_entries() const {
  return impl_->solver->repeated_entries();
}

std::int64_t Trainer::unseen_test_entries() const {
  return impl_->solver->unseen_test_entries();
}

} // namespace talus::mf
