#include "mlp/training/setup.hpp"

#include "data/samples/features.hpp"
#include "data/schema/encoding.hpp"
#include "machine/memory.hpp"
#include "mlp/learner.hpp"
#include "mlp/ranges.hpp"
#include "mlp/scaling.hpp"
#include "mlp/training/defaults.hpp"
#include "mlp/training/least_squares.hpp"
#include "mlp/training/named_columns.hpp"
#include "mlp/training/usual_loss.hpp"
#include "train/stored_options.hpp"
#include "train/supervised.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::mlp {
namespace {

/// An option of the checkpoints of runs with a signed logarithm.
constexpr const char* signed_option = "signed_logarithms";

void require_room_for(const Communicator& comm, const Schema& schema, std::int64_t rows) {
  constexpr double copies =
      5; // the parameters, their gradient, two moments, and a start or a model
  double floats = copies * static_cast<double>(schema.graph.parameters());
  for (const network::Node& node : schema.graph.nodes)
    floats += 3 * static_cast<double>(std::max(rows, Learner::least_capacity)) * node.units;
  const int neighbours = comm.node().size();
  comm.agree([&] {
    machine::require_memory(
        host_backend ? floats * sizeof(float) : 0,
        fmt::format("the layers of {} units, and a batch,", fmt::join(schema.widths, ", ")),
        "make them smaller", neighbours);
  });
}

/// Scales the features that vary in the new rows, but did not in the model's. They start with
/// weights of 0, so the network's function stays.
void admit_varying_features(const Context& context, Setup& setup) {
  ColumnScaling& scaling = setup.schema.scaling.inputs;
  if (std::ranges::count(scaling.factor, 0) == 0 || !setup.schema.graph.starts_with_layer())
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
    for (int unit = 0; unit < setup.schema.widths[1]; ++unit)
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
void scale_afresh(const Communicator& comm, Setup& setup, const network::Ranges& ranges,
                  bool finds_origins) {
  Schema& schema = setup.schema;
  const bool quantities = schema.loss == Loss::squared && setup.train.label_names.empty();
  if (finds_origins && setup.options.standardize != false)
    find_origins(comm, setup.train, ranges, quantities, schema.scaling);
  widen_ranges(schema, ranges);
  setup.train = from_origins(comm, std::move(setup.train), schema.scaling);
  if (setup.options.standardize == false)
    return;
  standardize_inputs(comm, setup.train, setup.options.standardize.has_value(),
                     schema.scaling.inputs);
  if (quantities)
    standardize_targets(comm, setup.train, schema.scaling.targets);
}

void go_on_from(const Context& context, const ModelData& start, Setup& setup) {
  const Communicator& comm = communicator_of(context);
  Schema& schema = setup.schema;
  setup.starts_from_model = true;
  if (const auto& read = setup.train.encoding;
      schema.encoding->roles.empty() && read && !read->names.empty() &&
      read->width == schema.encoding->width && !read->has_categories())
    schema.encoding = data::with_classes(*read, schema.classes);
  require_positive_labels(comm, setup.train, schema);
  widen_ranges(schema, ranges_of(comm, setup.train, schema.scaling.inputs));
  setup.train = from_origins(comm, std::move(setup.train), schema.scaling);
  if (setup.options.standardize != false && schema.loss == Loss::squared &&
      schema.graph.ends_with_layer() && setup.train.labels.extent_int(1) == schema.target_width())
    standardize_targets(comm, setup.train, schema.scaling.targets);
  setup.start = with_target_scaling(context.space(), start, schema.scaling.targets);
  admit_varying_features(context, setup);
}

/// With what the checkpoint that is resumed, or else the model to start from, passes on.
Options inherited(const Context& context, Options options,
                  const std::optional<io::Metadata>& earlier, const ModelData* start) {
  check(context, options);
  if (start != nullptr) {
    require_same_logarithms(options, start->schema);
    options = with_shape_of(Model(std::make_shared<ModelData>(*start)), options);
  }
  if (earlier)
    return inherit(options, upgrade(*earlier), Scope::resumed);
  return start != nullptr
             ? inherit(options, train::without_chosen(upgrade(start->metadata)), Scope::model)
             : options;
}

void settle_loss(const Communicator& comm, Options& options, Setup& setup) {
  if (!options.loss)
    options.loss =
        options.derivative.empty() ? usual_loss(comm, setup.train, setup.notes) : Loss::squared;
  if (options.loss == Loss::cross_entropy && setup.train.labels.extent(1) > 1)
    options.loss = Loss::binary;
}

void identify(const Communicator& comm, const ModelData* start, Setup& setup) {
  if (!setup.options.checkpoint.path.empty())
    setup.identity = identity_of(comm, setup.train, setup.options);
  setup.identity.settings[train::chosen_key] = fmt::to_string(fmt::join(setup.chosen, " "));
  if (setup.schema.has_origins())
    setup.identity.options[origins_option] = fmt::format(
        "{} {}", setup.schema.scaling.inputs.origin, setup.schema.scaling.targets.origin);
  if (const auto& floors = setup.schema.scaling.targets.floor;
      std::ranges::any_of(floors, [](double floor) { return floor < 0; }))
    setup.identity.options[signed_option] = fmt::format("{}", floors);
  if (start != nullptr && setup.options.standardize != false)
    setup.identity.options["init_model_scaling"] =
        checksum_of_scaling(comm, start->schema.scaling.inputs);
}

} // namespace

Setup make_setup(const Context& context, Samples train, Options options,
                 const std::optional<Samples>& test, const ModelData* start) {
  const Communicator& comm = communicator_of(context);
  train::CheckpointFile::open(comm, options.checkpoint, "mlp");
  auto earlier = train::resumed_options(comm, options.checkpoint, "mlp");
  options = inherited(context, options, earlier, start);
  train = train::admit(comm, train, test);
  require_finite(comm, train);
  data::require_room_to_measure(comm, data::features_of(train), train.source);
  if (train.columns() == 0 && start == nullptr)
    throw Error(fmt::format("{}: there are no features", train.source));
  // The checksum in the checkpoint of a dense run is that of dense rows.
  if (train.sparse_features &&
      ((earlier && !earlier->contains(sparse_input_option)) || !options.derivative.empty())) {
    train.features = data::dense_features<float>(comm, data::features_of(train), train.source);
    train.sparse_features.reset();
  }

  Setup setup{{}, {}, std::move(train)};
  settle_loss(comm, options, setup);
  if (options.epochs != automatic && options.warmup_epochs > options.epochs)
    setup.notes.emplace_back(
        "`.warmup_epochs` is above `.epochs`, so the step never reaches its full size");
  if (const int inputs = start != nullptr ? start->schema.graph.inputs : 0;
      start != nullptr && setup.train.open_ended && setup.train.columns() > inputs)
    setup.notes.push_back(fmt::format(
        "the model of `.init_model` has {} features, so the others are left out", inputs));
  const bool solves = options.hidden.empty() && options.loss == Loss::squared &&
                      options.epochs == automatic && options.patience == 0 && start == nullptr &&
                      options.optimizer.weight_decay == 0 && options.optimizer.step == 0 &&
                      options.validation_fraction == 0 && options.derivative.empty() &&
                      suits_least_squares(setup.train);
  if (solves)
    options.epochs = 0;
  const std::int64_t rows = comm.sum(setup.train.rows());
  const network::Ranges ranges =
      start != nullptr ? network::Ranges() : ranges_of(comm, setup.train);
  const Scaling logarithms =
      start != nullptr ? start->schema.scaling
                       : find_logarithms(comm, setup.train, ranges, options,
                                         !earlier || earlier->contains(signed_option), setup.notes);
  setup.options = chosen_for(
      options, {rows, setup.train.columns(), start != nullptr, is_surrogate(options, logarithms)},
      setup.chosen);
  if (earlier)
    for (const std::string& name : train::split_words((*earlier)[train::chosen_key], ' '))
      setup.chosen.insert(name);
  check(context, setup.options);
  setup.schema =
      start != nullptr ? start->schema : make_schema(comm, setup.train, test, setup.options);
  setup.schema.scaling.inputs.floor = logarithms.inputs.floor;
  setup.schema.scaling.targets.floor = logarithms.targets.floor;
  setup.derivatives = derivatives_for(options, setup.schema, setup.train);
  require_room_for(comm, setup.schema,
                   comm.share(std::min<std::int64_t>(rows, setup.options.batch)).size());
  if (start != nullptr)
    go_on_from(context, *start, setup);
  else
    scale_afresh(comm, setup, ranges, !earlier || earlier->contains(origins_option));
  setup.train.exact = {};
  setup.schema.encoding = with_origins(*setup.schema.encoding, setup.schema.scaling.inputs);

  identify(comm, start, setup);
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

std::vector<HostVector<float>> start_point(const Graph& graph, std::uint64_t seed) {
  const auto sums =
      std::ranges::count(graph.nodes, network::Operation::add, &network::Node::operation);
  std::vector<HostVector<float>> layers;
  for (const network::Node& layer : graph.layers()) {
    const auto& values = layers.emplace_back("talus::mlp::layer", layer.parameters());
    // Rectifiers have He's start, and the others LeCun's. Branches that add up share one's size.
    const bool rectifies = layer.activation != Activation::tanh &&
                           layer.activation != Activation::sigmoid &&
                           layer.activation != Activation::identity;
    const double branches =
        layer.layer > 0 && layer.inputs == layer.units ? 1 + 2 * static_cast<double>(sums) : 1;
    const double bound = std::sqrt((rectifies ? 6.0 : 3.0) / layer.inputs / branches);
    Random random = Random(seed, Purpose::network_weights).at(layer.layer);
    std::generate_n(values.data(), layer.weights(),
                    [&] { return bound * (2 * random.uniform() - 1); });
  }
  return layers;
}

} // namespace talus::mlp
