#include "mlp/setup.hpp"

#include "core/util/require.hpp"
#include "io/features/table.hpp"
#include "machine/memory.hpp"
#include "mlp/checkpoint.hpp"
#include "mlp/learner.hpp"
#include "optim/update.hpp"
#include "train/validation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::mlp {
namespace {

void require_room_for(const Communicator& comm, const Architecture& architecture,
                      std::int64_t rows) {
  double floats = 0;
  for (int layer = 0; layer < architecture.layers(); ++layer)
    floats += 3 * static_cast<double>(architecture.parameters(layer)) +
              2 * static_cast<double>(std::max(rows, Learner::least_capacity)) *
                  architecture.widths[layer + 1];
  const double bytes = floats * sizeof(float) * comm.node().size();
  comm.agree([&] {
    machine::require_memory(host_backend ? bytes : 0, "this network and batch",
                            "make them smaller");
  });
}

void require_classes_to_weigh(const Options& options) {
  if (options.class_weight != ClassWeight::none && options.loss == Loss::squared)
    throw OptionError(
        "`.class_weight` needs classes, and the squared loss is for quantities; see `.loss`");
}

void require_same_network(const Options& options, const Schema& start) {
  const std::vector hidden(start.architecture.widths.begin() + 1,
                           start.architecture.widths.end() - 1);
  if (options.hidden != hidden || options.activation != start.architecture.activation ||
      options.loss.value_or(start.loss) != start.loss ||
      options.standardize != start.is_standardized())
    throw OptionError("`.hidden`, `.activation`, `.loss` and `.standardize` must be those of the "
                      "model to go on from; see `Model::training`");
}

/// A copy of the layers of `model` whose last gives labels with this `scaling`.
std::vector<HostVector<float>> with_target_scaling(const ExecutionSpace& space,
                                                   const ModelData& model,
                                                   const ColumnScaling& scaling) {
  std::vector<HostVector<float>> layers = model.layers;
  const HostVector<float> last = layers.back() =
      duplicate<Kokkos::HostSpace>(space, "talus::mlp::layer", layers.back());
  const std::size_t outputs = model.schema.classes.empty() ? scaling.mean.size() : 0;
  const std::size_t inputs = model.schema.architecture.widths[layers.size() - 1];
  for (std::size_t k = 0; k < outputs; ++k) {
    for (float& weight : std::span(&last(k * inputs), inputs))
      weight *= scaling.factor[k];
    float& bias = last(outputs * inputs + k);
    bias = (bias - scaling.mean[k]) * scaling.factor[k];
  }
  return layers;
}

/// Scales the features that vary in the new rows, but did not in the model's. They start with
/// weights of 0, so the network's function stays.
void admit_varying_features(const Context& context, Setup& setup) {
  ColumnScaling& scaling = setup.schema.scaling.inputs;
  if (std::ranges::count(scaling.factor, 0) == 0)
    return;
  const ColumnScaling measured = input_scaling(communicator_of(context), setup.train);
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

} // namespace

void check(const Context& context, const Options& options) {
  constexpr int most = std::numeric_limits<int>::max();
  const Communicator& comm = communicator_of(context);
  comm.agree([&] {
    for (const int width : options.hidden)
      require_between("a hidden width", width, 1, most);
    require_between("epochs", options.epochs, 0, most);
    require_between("batch", options.batch, 1, most);
    require_not_negative("the maximum runtime", options.max_seconds);
    require_not_negative("patience", options.patience);
    require_between("`.dropout`", options.dropout, 0.0, 0.99);
    require_not_negative("`.clip_norm`", options.clip_norm);
    require_not_negative("`.warmup_epochs`", options.warmup_epochs);
    train::require_valid_fraction(options.validation_fraction);
    optim::completed(options.optimizer);
    if (options.dropout > 0 && options.hidden.empty())
      throw OptionError("`.dropout` acts on hidden layers, and there are none; see `.hidden`");
    require_classes_to_weigh(options);
  });
  comm.require_same(
      "the options",
      fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", options.patience,
                  static_cast<int>(options.precision), options.hidden, options.epochs,
                  options.batch, static_cast<int>(options.activation),
                  options.loss ? static_cast<int>(*options.loss) : -1,
                  optim::describe(optim::completed(options.optimizer)), options.standardize,
                  options.seed, options.overlap, options.max_seconds, options.dropout,
                  options.clip_norm, options.warmup_epochs, static_cast<int>(options.class_weight),
                  options.validation_fraction));
}

Setup make_setup(const Context& context, Samples train, const Options& options,
                 const std::optional<Samples>& test, const ModelData* start) {
  const Communicator& comm = communicator_of(context);
  const auto resumed = train::CheckpointFile::open(comm, options.checkpoint, "mlp");
  check(context, options);
  if (start != nullptr)
    require_same_network(options, start->schema);
  io::require_consistent(comm, train);
  require_labels(train);
  io::drop_weightless_rows(comm, train);
  if (test)
    require_labels(*test);
  // The checksum in the checkpoint of a dense run is that of dense rows.
  if (resumed && train.sparse_features && !resumed->has_option(sparse_input_option)) {
    train.features = io::dense_features<float>(
        comm, {.features = io::features_of(train), .source = train.source});
    train.sparse_features.reset();
  }

  Schema schema = start != nullptr ? start->schema : make_schema(comm, train, test, options);
  Setup setup{options, std::move(schema), std::move(train)};
  setup.options.optimizer = optim::completed(options.optimizer);
  setup.options.loss = setup.schema.loss;
  require_classes_to_weigh(setup.options);
  const std::int64_t batch = std::min<std::int64_t>(comm.sum(setup.train.rows()), options.batch);
  require_room_for(comm, setup.schema.architecture, comm.share(batch).size());
  if (start != nullptr) {
    if (options.standardize && setup.schema.loss == Loss::squared &&
        setup.train.labels.extent_int(1) == setup.schema.target_width())
      setup.schema.scaling.targets = target_scaling(comm, setup.train);
    setup.start = with_target_scaling(context.space(), *start, setup.schema.scaling.targets);
    admit_varying_features(context, setup);
  }
  if (!options.checkpoint.path.empty())
    setup.identity = identity_of(comm, setup.train, setup.options);
  if (start != nullptr && options.standardize)
    setup.identity.options["init_model_scaling"] =
        checksum_of_scaling(comm, start->schema.scaling.inputs);
  if (options.validation_fraction > 0)
    setup.validation =
        train::hold_out_validation(comm, setup.train, strata_of(comm, setup.train, setup.schema),
                                   options.validation_fraction, options.seed);
  return setup;
}

std::vector<HostVector<float>> start_point(const Architecture& architecture, std::uint64_t seed) {
  std::vector<HostVector<float>> layers;
  for (int layer = 0; layer < architecture.layers(); ++layer) {
    const auto& values = layers.emplace_back("talus::mlp::layer", architecture.parameters(layer));
    const double bound =
        std::sqrt(architecture.kind(layer).start_gain() / architecture.widths[layer]);
    Random random = Random(seed, Purpose::network_weights).at(layer);
    std::generate_n(values.data(), architecture.weights(layer),
                    [&] { return bound * (2 * random.uniform() - 1); });
  }
  return layers;
}

void undo_target_scaling(Schema& schema, const HostVector<float>& last) {
  ColumnScaling& scaling = schema.scaling.targets;
  const ColumnScaling identity = ColumnScaling::identity(scaling.mean.size());
  if (scaling == identity)
    return;
  const std::size_t outputs = scaling.mean.size();
  const std::size_t inputs = last.size() / outputs - 1;
  for (std::size_t k = 0; k < outputs; ++k) {
    for (float& weight : std::span(&last(k * inputs), inputs))
      weight /= scaling.factor[k];
    float& bias = last(outputs * inputs + k);
    bias = bias / scaling.factor[k] + scaling.mean[k];
  }
  scaling = identity;
}

} // namespace talus::mlp
