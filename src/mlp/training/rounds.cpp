#include "mlp/training/trainer_impl.hpp"

#include "core/kokkos/profiling.hpp"
#include "core/kokkos/spans.hpp"
#include "data/samples/sample_table.hpp"
#include "mlp/ranges.hpp"
#include "mlp/scaling.hpp"
#include "mlp/training/defaults.hpp"
#include "mlp/training/named_columns.hpp"
#include "network/inference/image.hpp"
#include "train/supervised.hpp"

#include <fmt/format.h>

// Training that goes on while its samples arrive. A network that saw only the latest would forget
// the others, so each round is over all that the trainer keeps.
namespace talus::mlp {
namespace {

struct PlaceParameters {
  network::Placement placement;
  const float* from;
  float* to;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t at = begin; at < end; ++at)
      to[placement.place_of(at)] = from[at];
  }
};

/// Takes the `measured` scaling for the columns whose spread has grown, or if it `may_shrink`
/// changed, by more than a factor of 2. The round's first steps make up for that.
void take_drifted(const ColumnScaling& measured, bool may_shrink, ColumnScaling& scaling) {
  for (std::size_t j = 0; j < std::min(scaling.factor.size(), measured.factor.size()); ++j) {
    const float now = measured.factor[j];
    const float before = scaling.factor[j];
    const bool has_drifted = before == 0 || before > 2 * now || (may_shrink && now > 2 * before);
    if (now == 0 || !has_drifted)
      continue;
    scaling.mean[j] = measured.mean[j];
    scaling.factor[j] = now;
  }
}

} // namespace

Range Trainer::Impl::own_rows(std::int64_t total) const {
  const std::int64_t rows = std::clamp<std::int64_t>(total, 1, options.batch);
  const Range own = comm.share(rows);
  return {share(total, own.begin, rows).begin, share(total, own.end, rows).begin};
}

void Trainer::Impl::train_on(SampleSet rows) {
  train_set = std::move(rows);
  samples = train_set.labels.samples;
  first_sample_ = own_rows(samples).begin;
  if (const std::int64_t wanted = std::min<std::int64_t>(samples, options.batch); wanted != batch) {
    batch = wanted;
    strata = comm.share(batch);
    comm.agree([&] { learner.reserve(strata.size()); });
  }
}

Options Trainer::Impl::whole_run() const {
  const Schema& schema = learner.schema();
  return planned_anew(first_options, chosen,
                      {samples, schema.graph.inputs, false, is_surrogate(options, schema.scaling)});
}

void Trainer::Impl::follow(const RoundPlan& plan) {
  round = plan;
  has_added_rows = true;
  options.epochs = round.end;
  options.patience = 0;
  options.validation_fraction = 0;
  validation_set.reset();
  progress.overfitting = {};
  options.optimizer = whole_run().optimizer;
}

void Trainer::Impl::follow_drift(const HostRows& rows) {
  if (options.standardize == false)
    return;
  const Schema& schema = learner.schema();
  const Samples all = rows.as_samples(schema);
  Scaling measured = schema.scaling;
  standardize_inputs(comm, all, options.standardize.has_value(), measured.inputs);
  if (schema.loss == Loss::squared && schema.graph.ends_with_layer())
    standardize_targets(comm, all, measured.targets);
  Scaling scaling = schema.scaling;
  take_drifted(measured.inputs, !starts_from_model, scaling.inputs);
  take_drifted(measured.targets, !starts_from_model, scaling.targets);
  learner.set_scaling(scaling);
}

void Trainer::Impl::append(const SampleSet& more, const Round& wish) {
  if (train_set.samples.sparse || more.samples.sparse)
    throw Error("a trainer takes further samples only if all of them are dense");
  const ExecutionSpace& space = context.space();
  const std::int64_t fresh = more.labels.samples;
  HostRows rows(space, train_set.samples);
  if (validation_set && learner.derivatives().empty()) // which it lacks
    rows = rows.joined(comm, HostRows(space, validation_set->samples),
                       comm.share(samples + validation_set->labels.samples));
  rows = rows.thinned(comm, std::max<std::int64_t>(0, wish.most_rows - fresh),
                      Random(options.seed, Purpose::kept_rows).at(progress.updates).bits());
  rows = rows.joined(comm, HostRows(space, more.samples), own_rows(comm.sum(rows.count()) + fresh));
  const bool has_trained = progress.epoch != round.start; // on the rows that it had
  const double loss_before = measure_train_loss();
  train_on(rows.on_device(context, learner.schema(), train_set.source));
  follow_drift(rows);
  progress.loss = measure_train_loss();
  progress.start_loss = std::max(progress.start_loss, progress.loss);
  const double share = std::max(has_trained ? 0 : round.share,
                                usual_round_share(fresh, samples, loss_before, progress.loss));
  const int epochs = wish.epochs != automatic
                         ? wish.epochs
                         : static_cast<int>(std::ceil(share * whole_run().epochs));
  follow({progress.epoch, progress.epoch + epochs, share});
}

void Trainer::Impl::add(const Samples& more, const Round& wish) {
  const ProfilingRegion region("talus::mlp::add");
  comm.require_same("the round", fmt::format("{} epochs, {} rows", wish.epochs, wish.most_rows));
  if (wish.epochs < automatic || wish.most_rows < 1)
    throw OptionError("a round needs 0 or more epochs, and 1 or more rows");
  Schema schema = learner.schema();
  require_usable(comm, more, schema);
  if (comm.sum(more.rows()) == 0)
    return;
  const Samples given = train::admit(comm, more, std::nullopt);
  require_finite(comm, given);
  require_positive_labels(comm, given, schema);
  const SampleSet set = prepare(context, from_origins(comm, given, schema.scaling), schema,
                                options.class_weight, derivatives_for(options, schema, given));
  widen_ranges(schema, ranges_of(comm, given, schema.scaling.inputs));
  append(set, wish);
  learner.set_ranges(schema.ranges);
}

void Trainer::Impl::go_on_after(const State& earlier) {
  const SampleSet own = train_set;
  restore(earlier);
  train_on(earlier.rows);
  chosen = earlier.chosen;
  round.share = 0; // since those rows are learnt
  starts_from_model = false;
  append(own, {});
}

void Trainer::add(const Samples& samples, const Round& round) {
  impl_->add(samples, round);
}

void Trainer::update(const detail::PackedNetwork& network) const {
  static const std::string label = "talus::mlp::update_predictor";
  const ExecutionSpace& space = impl_->context.space();
  const network::Image image(impl_->learner.schema());
  if (image.graph_hash() != network.graph_hash)
    throw Error("this Predictor is of another network; make it from the trainer's model");
  const std::vector<std::byte>& tables = image.tables();
  auto* parameters = reinterpret_cast<float*>(network.image.data() + tables.size());
  image.for_each_layer([&](int layer, const network::Placement& placement) {
    for_each_span(
        label, space, placement.count(), {1024, 8},
        PlaceParameters{placement, impl_->learner.parameters().of(layer).data(), parameters});
  });
  copy_and_wait(space, Vector<std::byte>(network.image.data(), tables.size()),
                HostVector<const std::byte>(tables.data(), tables.size()));
}

} // namespace talus::mlp
