#include "mf/training/trainer_impl.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/profiling.hpp"
#include "data/ratings/repeats.hpp"
#include "mf/neighbors/neighbors.hpp"
#include "mf/objective/objectives.hpp"
#include "mf/options.hpp"
#include "mf/training/warm_start.hpp"

namespace talus::mf {

Trainer::Impl::Impl(const Context& context, Setup setup, const Model* start)
    : context(context), options(setup.options), values(data_of(setup.train).statistics),
      progress{0, options.step, std::nullopt}, identity(std::move(setup.identity)),
      warnings(std::move(setup.warnings)), notes(std::move(setup.notes)),
      metadata(std::move(setup.metadata)), unused(std::move(setup.unused)),
      history(std::move(setup.history)), neighbors(std::move(setup.neighbors)),
      cold_starts(std::move(setup.cold_starts)), starts_from_model(start != nullptr) {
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
    trained = std::make_shared<EntriesByRow>(EntriesByRow::of_own(communicator_of(context), data));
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
  else if (start != nullptr)
    for (const Side side : both_sides)
      start_from(data_of(*start), side, ids[side], scaling, *solver);
}

Solver& Trainer::Impl::solver_for_pass() const {
  if (!has_entries)
    throw Error("this trainer has freed its entries; see `.keep_entries`");
  return *solver;
}

Model Trainer::Impl::collect_model() const {
  const ProfilingRegion region("talus::mf::collect_model");
  io::Metadata words = describe(options);
  words["epochs"] = std::to_string(progress.epoch);
  words.insert(metadata.begin(), metadata.end());
  solver->describe(words);
  const auto model = std::make_shared<ModelData>(
      ModelData{context, ids, solver->parameters(), options.rank, scaling.mean, scaling.scale,
                std::move(words), unused, options.history ? history : nullptr});
  model->neighbors = neighbors;
  for (const ColdStart& cold : cold_starts)
    cold.complete(*model, strength_of_neighbors(options));
  return Model(model);
}

EpochReport Trainer::Impl::step() {
  const ProfilingRegion region("talus::mf::epoch");
  const double before = latest_loss().total();
  const double step_size = progress.step;
  const Solver::Epoch epoch = solver_for_pass().train(progress.epoch + 1, step_size);
  ++progress.epoch;
  const Loss loss = measure(options.exact_loss ? std::nullopt : std::optional(epoch.squared_error));
  progress.loss = loss;
  // The bold driver can recover from any finite loss.
  require_loss_below(options.bold_driver ? INFINITY : 1e4);
  if (options.bold_driver)
    progress.step *=
        loss.total() < before ? options.increase_step_factor : options.decrease_step_factor;
  return {progress.epoch, epoch.updates.value_or(values.count),
          step_size,      epoch.timing,
          metrics(loss),  epoch.traffic};
}

Trainer::Trainer(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test) {
  const ProfilingRegion region("talus::mf::setup");
  impl_ = std::make_unique<Impl>(
      context, make_setup(context, std::move(train), options, std::move(test), nullptr), nullptr);
}

Trainer::Trainer(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test, const Model& start) {
  const ProfilingRegion region("talus::mf::setup");
  impl_ = std::make_unique<Impl>(
      context, make_setup(context, std::move(train), options, std::move(test), &start), &start);
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

EpochReport Trainer::step() {
  return impl_->step();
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
}

const Options& Trainer::options() const {
  return impl_->options;
}

int Trainer::epoch() const {
  return impl_->progress.epoch;
}

std::vector<std::string> Trainer::notes() const {
  std::vector<std::string> all = impl_->notes;
  all.insert(all.end(), impl_->warnings.begin(), impl_->warnings.end());
  return all;
}

std::int64_t Trainer::repeated_entries() const {
  return impl_->solver->repeated_entries();
}

std::int64_t Trainer::unseen_test_entries() const {
  return impl_->solver->unseen_test_entries();
}

} // namespace talus::mf
