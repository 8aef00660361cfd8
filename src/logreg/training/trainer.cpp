#include "logreg/training/trainer_impl.hpp"

#include "coding/construction.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/scoped_value.hpp"
#include "logreg/training/options.hpp"
#include "train/assess.hpp"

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

/// `start` may be null.
std::unique_ptr<Trainer::Impl> make_trainer(const Context& context, Dataset train,
                                            const Options& given,
                                            const std::optional<Dataset>& test,
                                            const ModelData* start) {
  // A checkpoint knows the data as it was given, before its labels are coded.
  std::optional<Dataset> uncoded;
  if (!given.checkpoint.path.empty())
    uncoded = train;
  const Setup setup = make_setup(context, std::move(train), given, test, start);
  train::RunIdentity identity;
  if (uncoded)
    identity = identity_of(communicator_of(context), *uncoded, setup.identifying);
  uncoded.reset();
  identity.settings[train::chosen_key] = setup.chosen;
  return std::make_unique<Trainer::Impl>(context, setup, std::move(identity), test);
}

} // namespace

Trainer::Impl::Impl(const Context& context, const Setup& setup, train::RunIdentity identity,
                    const std::optional<Dataset>& test_rows)
    : context(context), options(setup.options), reducer(make_reducer(context, setup)),
      schema(setup.schema), identity(std::move(identity)), rows(setup.sizes.rows),
      trivial_loss(setup.trivial_loss), is_reweighted(setup.train.weights.has_value()),
      starts_from_model(!setup.start.empty()), notes(setup.notes),
      standardization(setup.standardization) {
  communicator_of(context).on_root([&] {
    const ScopedValue scope(is_coordinating, true);
    optimizer = make_descent(context.space(), setup);
    penalties = std::make_unique<Penalties>(context.space(), setup);
    if (train::CheckpointFile::open(communicator_of(alone), options.checkpoint, "logreg"))
      resume({});
  });
  take_partitions(setup.train);
  if (setup.validation)
    validation.emplace(context, *setup.validation, schema);
  if (test_rows)
    test.emplace(context, schema.admit(communicator_of(context), *test_rows), schema);
}

void Trainer::Impl::take_partitions(const Dataset& train) {
  const ProfilingRegion region("talus::logreg::take_partitions");
  const Communicator& comm = communicator_of(context);
  const std::vector<int>& own = reducer.own_partitions();
  const std::int64_t most = comm.max(std::ssize(own));
  for (std::int64_t i = 0; i < most; ++i) {
    const bool wants = i < std::ssize(own);
    const Dataset part = data::take_rows(
        comm, train, wants ? share(rows, own[i], reducer.code().partitions()) : Range{});
    comm.agree([&] {
      if (wants)
        partitions.emplace(own[i],
                           make_gradient(context, part, static_cast<int>(schema.classes.size())));
    });
  }
}

optim::Descent& Trainer::Impl::descent() const {
  if (!is_coordinating)
    throw Error("this is for the coordinator, inside `Trainer::run`");
  return *optimizer;
}

Trainer::Trainer(const Context& context, Dataset train, const Options& options,
                 const std::optional<Dataset>& test)
    : impl_(make_trainer(context, std::move(train), options, test, nullptr)) {}

Trainer::Trainer(const Context& context, Dataset train, const Options& options,
                 const std::optional<Dataset>& test, const Model& start)
    : impl_(make_trainer(context, std::move(train), options, test, &data_of(start))) {}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

Model Trainer::model() const {
  std::vector<double> point(impl_->schema.point_length());
  io::Metadata metadata = train::words_of(options(), Scope::identity);
  erase_unused(options(), metadata);
  if (impl_->optimizer) {
    point = copy_to_host(impl_->context.space(), impl_->model_point());
    metadata["iterations"] = std::to_string(impl_->optimizer->state().iteration);
  }
  const Context& owners = impl_->is_coordinating ? impl_->alone : impl_->context;
  communicator_of(owners).broadcast(point);
  communicator_of(owners).broadcast(metadata["iterations"]);
  metadata[train::chosen_key] = impl_->identity.settings.at(train::chosen_key);
  metadata["scheme"] = name_in(coding::scheme_names, code().scheme());
  return Model(std::make_shared<ModelData>(owners, impl_->schema, point, std::move(metadata)));
}

std::optional<Assessment> Trainer::assess() {
  impl_->descent(); // throws outside `run`
  const std::optional<HeldOut>& rows = impl_->test ? impl_->test : impl_->validation;
  if (!rows)
    return std::nullopt;
  Assessment assessment = rows->assess(model());
  assessment.of_validation = !impl_->test;
  return assessment;
}

std::optional<std::string> Trainer::shortfall() {
  if (const std::optional<Assessment> held_out = assess())
    return train::shortfall_of(*held_out, held_out->of_validation ? "validation" : "test",
                               impl_->is_reweighted);
  constexpr double least_gain = 0.99;
  const double loss = impl_->evaluate(false).log_loss;
  if (loss < least_gain * impl_->trivial_loss)
    return std::nullopt;
  return fmt::format("on the training rows, the model is no better than the trivial predictor: "
                     "its log loss is {:.4g}, and the shares of the classes alone have {:.4g}",
                     loss, impl_->trivial_loss);
}

const Options& Trainer::options() const {
  return impl_->options;
}

const coding::Code& Trainer::code() const {
  return impl_->reducer.code();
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
  return impl_->notes;
}

bool Trainer::stalled() const {
  return impl_->descent().state().stalled();
}

} // namespace talus::logreg
