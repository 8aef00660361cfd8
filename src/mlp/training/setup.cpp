#include "mlp/training/setup.hpp"

#include "data/samples/features.hpp"
#include "machine/memory.hpp"
#include "mlp/learner.hpp"
#include "mlp/scaling.hpp"
#include "mlp/training/defaults.hpp"
#include "mlp/training/least_squares.hpp"
#include "mlp/training/usual_loss.hpp"
#include "train/stored_options.hpp"
#include "train/supervised.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::mlp {
namespace {

void require_room_for(const Communicator& comm, const Architecture& architecture,
                      std::int64_t rows) {
  constexpr double copies =
      5; // the parameters, their gradient, two moments, and a start or a model
  double floats = 0;
  for (int layer = 0; layer < architecture.layers(); ++layer)
    floats += copies * static_cast<double>(architecture.parameters(layer)) +
              3 * static_cast<double>(std::max(rows, Learner::least_capacity)) *
                  architecture.widths[layer + 1];
  const int neighbours = comm.node().size();
  comm.agree([&] {
    machine::require_memory(
        host_backend ? floats * sizeof(float) : 0,
        fmt::format("the layers of {} units, and a batch,", fmt::join(architecture.widths, ", ")),
        "make them smaller", neighbours);
  });
}

/// Scales the features that vary in the new rows, but did not in the model's. They start with
/// weights of 0, so the network's function stays.
void admit_varying_features(const Context& context, Setup& setup) {
  ColumnScaling& scaling = setup.schema.scaling.inputs;
  if (std::ranges::count(scaling.factor, 0) == 0)
    return;
  ColumnScaling measured;
  standardize_inputs(communicator_of(context), setup.train,
                     setup.options.standardize.value_or(false), measured);
  const HostVector<float> first = setup.start[0] =
      duplicate<Kokkos::HostSpace>(context.space(), "talus::mlp::layer", setup.start[0]);
  const std::size_t inputs = scaling.factor.size();
  for (std::size_t j = 0; j < std::min(inputs, measured.factor.size()); ++j) {
    if (scaling.factor[j] != 0 || measured.factor[j] == 0)
      continue;
    scaling.mean[j] = measured.mean[j];
    scaling.factor[j] = measured.factor[j];
    for (int unit = 0; unit < setup.schema.architecture.widths[1]; ++unit)
      first(unit * inputs + j) = 0;
  }
}

/// A checkpoint relies on the model to go on from for this.
std::string checksum_of_scaling(const Communicator& comm, const ColumnScaling& scaling) {
  const auto part = [&](const char* name, const std::vector<float>& values) {
    return train::concatenated_part(comm, name, values.data(), comm.is_root() ? values.size() : 0);
  };
  return io::checksum_of(comm, {part("mean", scaling.mean), part("factor", scaling.factor)});
}

/// Measures the scaling of a new network. A checkpoint that had no origins must not get any.
void scale_afresh(const Communicator& comm, Setup& setup, bool finds_origins) {
  if (setup.options.standardize == false)
    return;
  Schema& schema = setup.schema;
  const bool quantities = schema.loss == Loss::squared && setup.train.label_names.empty();
  if (finds_origins)
    schema.scaling = find_origins(comm, setup.train, quantities);
  setup.train = from_origins(comm, std::move(setup.train), schema.scaling);
  standardize_inputs(comm, setup.train, setup.options.standardize.has_value(),
                     schema.scaling.inputs);
  if (quantities)
    standardize_targets(comm, setup.train, schema.scaling.targets);
}

void go_on_from(const Context& context, const ModelData& start, Setup& setup) {
  const Communicator& comm = communicator_of(context);
  Schema& schema = setup.schema;
  setup.starts_from_model = true;
  setup.train = from_origins(comm, std::move(setup.train), schema.scaling);
  if (setup.options.standardize != false && schema.loss == Loss::squared &&
      setup.train.labels.extent_int(1) == schema.target_width())
    standardize_targets(comm, setup.train, schema.scaling.targets);
  setup.start = with_target_scaling(context.space(), start, schema.scaling.targets);
  admit_varying_features(context, setup);
}

} // namespace

Setup make_setup(const Context& context, Samples train, Options options,
                 const std::optional<Samples>& test, const ModelData* start) {
  const Communicator& comm = communicator_of(context);
  train::CheckpointFile::open(comm, options.checkpoint, "mlp");
  auto earlier = train::resumed_options(comm, options.checkpoint, "mlp");
  check(context, options);
  if (start != nullptr)
    options = with_shape_of(Model(std::make_shared<ModelData>(*start)), options);
  if (earlier)
    options = inherit(options, upgrade(*earlier), Scope::resumed);
  else if (start != nullptr)
    options = inherit(options, train::without_chosen(upgrade(start->metadata)), Scope::model);
  train = train::admit(comm, train, test);
  require_finite(comm, train);
  data::require_room_to_measure(comm, data::features_of(train), train.source);
  if (train.columns() == 0 && start == nullptr)
    throw Error(fmt::format("{}: there are no features", train.source));
  // The checksum in the checkpoint of a dense run is that of dense rows.
  if (earlier && train.sparse_features && !earlier->contains(sparse_input_option)) {
    train.features = data::dense_features<float>(comm, data::features_of(train), train.source);
    train.sparse_features.reset();
  }

  Setup setup{{}, {}, std::move(train)};
  if (!options.loss)
    options.loss = usual_loss(comm, setup.train, setup.notes);
  if (options.loss == Loss::cross_entropy && setup.train.labels.extent(1) > 1)
    options.loss = Loss::binary;
  if (options.epochs != automatic && options.warmup_epochs > options.epochs)
    setup.notes.emplace_back(
        "`.warmup_epochs` is above `.epochs`, so the step never reaches its full size");
  if (const int inputs = start != nullptr ? start->schema.architecture.widths[0] : 0;
      start != nullptr && setup.train.open_ended && setup.train.columns() > inputs)
    setup.notes.push_back(fmt::format(
        "the model of `.init_model` has {} features, so the others are left out", inputs));
  const bool solves = options.hidden.empty() && options.loss == Loss::squared &&
                      options.epochs == automatic && options.patience == 0 && start == nullptr &&
                      options.optimizer.weight_decay == 0 && options.optimizer.step == 0 &&
                      options.validation_fraction == 0 && suits_least_squares(setup.train);
  if (solves)
    options.epochs = 0;
  const std::int64_t rows = comm.sum(setup.train.rows());
  setup.options =
      chosen_for(options, {rows, setup.train.columns(), start != nullptr}, setup.chosen);
  if (earlier)
    for (const std::string& name : train::split_words((*earlier)[train::chosen_key], ' '))
      setup.chosen.insert(name);
  check(context, setup.options);
  setup.schema =
      start != nullptr ? start->schema : make_schema(comm, setup.train, test, setup.options);
  require_room_for(comm, setup.schema.architecture,
                   comm.share(std::min<std::int64_t>(rows, setup.options.batch)).size());
  if (start != nullptr)
    go_on_from(context, *start, setup);
  else
    scale_afresh(comm, setup, !earlier || earlier->contains(origins_option));
  setup.train.exact = {};
  setup.schema.encoding = with_origins(*setup.schema.encoding, setup.schema.scaling.inputs);

  if (!options.checkpoint.path.empty())
    setup.identity = identity_of(comm, setup.train, setup.options);
  setup.identity.settings[train::chosen_key] = fmt::to_string(fmt::join(setup.chosen, " "));
  if (setup.schema.has_origins())
    setup.identity.options[origins_option] = fmt::format(
        "{} {}", setup.schema.scaling.inputs.origin, setup.schema.scaling.targets.origin);
  if (start != nullptr && options.standardize != false)
    setup.identity.options["init_model_scaling"] =
        checksum_of_scaling(comm, start->schema.scaling.inputs);
  comm.agree([&] { require_fitting(setup.train, setup.schema); });
  if (const double fraction = setup.options.validation_fraction; fraction > 0) {
    const auto [rest, validation] =
        train::hold_out_validation(comm, setup.train, setup.schema.classes, fraction, options.seed);
    setup.train = rest;
    setup.validation.emplace() = validation;
  }
  if (!setup.validation && !test && !solves && setup.chosen.contains("epochs") &&
      !options.given.contains("validation_fraction"))
    setup.notes.emplace_back("too few rows are here to hold some out, so all scores are of the "
                             "training rows, and say little about new ones");
  if (solves) {
    setup.start = {least_squares(comm, setup.train, setup.schema.scaling)};
    setup.notes.emplace_back("without hidden layers, least squares gives the model at once");
  }
  return setup;
}

std::vector<HostVector<float>> start_point(const Architecture& architecture, std::uint64_t seed) {
  std::vector<HostVector<float>> layers;
  for (int layer = 0; layer < architecture.layers(); ++layer) {
    const auto& values = layers.emplace_back("talus::mlp::layer", architecture.parameters(layer));
    // Rectifiers have He's start, and the others LeCun's.
    const bool rectifies = layer + 1 < architecture.layers() &&
                           architecture.activation != Activation::tanh &&
                           architecture.activation != Activation::identity;
    const double bound = std::sqrt((rectifies ? 6.0 : 3.0) / architecture.widths[layer]);
    Random random = Random(seed, Purpose::network_weights).at(layer);
    std::generate_n(values.data(), architecture.weights(layer),
                    [&] { return bound * (2 * random.uniform() - 1); });
  }
  return layers;
}

} // namespace talus::mlp
