#include "mlp/schema.hpp"

#include "core/kokkos/allocate.hpp"
#include "data/samples/labels.hpp"
#include "data/samples/sample_table.hpp"
#include "data/schema/encoding.hpp"
#include "io/text/fields.hpp"
#include "mlp/scaling.hpp"
#include "train/moments.hpp"
#include "train/supervised.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::mlp {
namespace {

std::vector<std::string> classes_for(Loss loss, const Communicator& comm, const Samples& samples,
                                     const std::optional<Samples>& test,
                                     std::vector<std::string> classes) {
  if (classes.empty())
    classes = data::find_classes(comm, samples, test);
  const std::int64_t count = std::ssize(classes);
  if (count < 2 || (loss == Loss::binary && count > 2))
    throw Error(fmt::format("{}: this loss needs {}two classes{}, but the labels have {}",
                            samples.source, loss == Loss::binary ? "" : "at least ",
                            samples.labels.extent(1) > 1 ? ", spelled alike in all columns" : "",
                            count));
  return classes;
}

/// Quantities or class numbers, and then the derivatives of what the network sees.
HostMatrix<float> targets_of(const Communicator& comm, const Samples& samples, const Schema& schema,
                             const Derivatives& derivatives) {
  const std::size_t width = samples.labels.extent(1);
  const HostMatrix<float> targets("talus::mlp::targets", samples.rows(),
                                  width + derivatives.size());
  if (!schema.classes.empty() && width > 0) {
    std::ranges::copy(data::class_numbers(comm, samples, schema.classes), targets.data());
    return targets;
  }
  const auto rate = [](const ColumnScaling& scaling, int column, double value) {
    return detail::Logarithm{scaling.floor_of(column)}.slope(value);
  };
  for (std::size_t row = 0; row < targets.extent(0) && width > 0; ++row) {
    std::copy_n(&samples.labels(row, 0), width, &targets(row, 0));
    for (std::size_t n = 0; n < derivatives.size(); ++n) {
      const auto [k, i] = derivatives[n];
      targets(row, width + n) = static_cast<float>(
          samples.derivatives(row, n) * rate(schema.scaling.inputs, i, samples.features(row, i)) /
          rate(schema.scaling.targets, k, samples.labels(row, k)));
    }
  }
  return targets;
}

HostMatrix<float> weights_of(const Communicator& comm, const Samples& samples, const Schema& schema,
                             ClassWeight rule) {
  const HostMatrix<double> weights = train::weigh_rows(comm, samples, schema.classes, rule).values;
  const HostMatrix<float> rounded("talus::mlp::weights", weights.layout());
  std::copy_n(weights.data(), weights.size(), rounded.data());
  return rounded;
}

network::SparseFeatures sparse_on_device(const ExecutionSpace& space, const SparseRows& rows,
                                         const std::string& source) {
  const auto values = allocate<HostVector<float>>("talus::mlp::values", rows.values.size());
  std::ranges::transform(elements_of(rows.values), values.data(),
                         [](double x) { return static_cast<float>(x); });
  if (!all_finite(elements_of(values)))
    throw Error(fmt::format("{}: a value is too large for single precision", source));
  std::int64_t longest = 0;
  for (std::size_t row = 1; row < rows.offsets.size(); ++row)
    longest = std::max(longest, rows.offsets(row) - rows.offsets(row - 1));
  return {mirrored<MemorySpace>(space, rows.offsets), mirrored<MemorySpace>(space, rows.indices),
          mirrored<MemorySpace>(space, values), longest};
}

} // namespace

void Schema::set_graph(Graph network) {
  graph = std::move(network);
  widths = {graph.inputs};
  for (const network::Node& layer : graph.layers())
    if (!layer.is_constant())
      widths.push_back(layer.units);
  widths.resize(std::max<std::size_t>(widths.size(), 2));
  widths.back() = graph.outputs();
}

Activation Schema::activation() const {
  const auto found = std::ranges::find_if(
      graph.nodes, [](const auto& node) { return node.activation != Activation::identity; });
  if (found != graph.nodes.end())
    return found->activation;
  return widths.size() > 2 ? Activation::identity : Options().activation;
}

std::vector<std::string> Schema::output_names() const {
  std::vector<std::string> names = encoding->outputs;
  if (std::ssize(names) != target_width())
    names.clear();
  while (std::ssize(names) < target_width())
    names.push_back(std::to_string(names.size() + 1));
  return names;
}

void require_fitting(const Samples& samples, const Schema& schema) {
  const int width = samples.labels.extent_int(1);
  if (const int inputs = schema.graph.inputs; !samples.open_ended && samples.columns() != inputs)
    throw Error(fmt::format("{}: there are {} features, but the model takes {}", samples.source,
                            samples.columns(), inputs));
  data::require_same_features(*schema.encoding, samples.encoding.get(), samples.source);
  if (width > 0 && width != schema.target_width())
    throw Error(fmt::format("{}: there are {} columns of labels, but the model has {}",
                            samples.source, width, schema.target_width()));
  if (schema.classes.empty() && !samples.label_names.empty())
    throw Error(
        fmt::format("{}: the squared loss needs numbers, but a label is {}{}", samples.source,
                    io::shown(samples.label_names[0]),
                    width > 1 ? "; if each column says yes or no, give `.loss = binary`" : ""));
}

void require_finite(const Communicator& comm, const Samples& samples) {
  const auto is_finite = [](auto x) { return std::isfinite(x); };
  comm.agree([&] {
    if (!(samples.sparse_features
              ? std::ranges::all_of(elements_of(samples.sparse_features->values), is_finite)
              : all_finite(elements_of(samples.features))))
      throw Error(samples.source + ": a value is not finite");
  });
}

Schema make_schema(const Communicator& comm, const Samples& train,
                   const std::optional<Samples>& test, const Options& options) {
  const auto inputs = static_cast<int>(train.columns());
  Schema schema;
  schema.loss = options.loss.value_or(Loss::squared);
  schema.scaling.inputs = ColumnScaling::identity(inputs);
  schema.scaling.targets = ColumnScaling::identity(train.labels.extent(1));
  auto outputs = static_cast<int>(train.labels.extent(1));
  if (schema.loss != Loss::squared) {
    schema.classes = classes_for(schema.loss, comm, train, test, options.classes);
    outputs = schema.loss == Loss::binary ? outputs : static_cast<int>(schema.classes.size());
  }
  std::vector widths{inputs};
  std::ranges::copy(options.hidden, std::back_inserter(widths));
  widths.push_back(outputs);
  schema.set_graph(options.residual ? Graph::residual(widths, options.activation)
                                    : Graph::chain(widths, options.activation));
  const bool has_encoding = train.encoding && train.encoding->width == inputs;
  schema.encoding =
      data::with_classes(has_encoding ? *train.encoding : Encoding{inputs}, schema.classes);
  return schema;
}

void measure_quantities(const Context& context, const ColumnScaling& scaling,
                        const HostMatrix<double>& labels, std::span<const float> weights,
                        SampleSet& set, const HostMatrix<double>& given) {
  HostMatrix<double> own_units = labels;
  if (const std::size_t width = labels.extent(1); !scaling.floor.empty()) {
    own_units = HostMatrix<double>("talus::mlp::labels", labels.layout());
    const HostMatrix<double> quantities("talus::mlp::quantities", labels.layout());
    for (std::size_t at = 0; at < labels.size(); ++at) {
      own_units.data()[at] =
          given.size() > 0 ? given.data()[at] : scaling.restored(at % width, labels.data()[at]);
      quantities.data()[at] = scaling.floor[at % width] != 0 ? own_units.data()[at] : NAN;
    }
    context.agree([&] {
      set.samples.quantities = mirrored<MemorySpace>(context.space(), quantities);
      set.samples.floors = copy_to_device(context.space(), "talus::mlp::floors", scaling.floor);
    });
  }
  set.labels.variances =
      train::ColumnStatistics(communicator_of(context), own_units,
                              std::vector<double>(weights.begin(), weights.end()))
          .moments()
          .variances;
}

SampleSet prepare(const Context& context, const Samples& samples, const Schema& schema,
                  std::optional<ClassWeight> weighting, const Derivatives& derivatives) {
  const Communicator& comm = communicator_of(context);
  const ExecutionSpace& space = context.space();
  comm.agree([&] { require_fitting(samples, schema); });
  const HostMatrix<float> targets = targets_of(comm, samples, schema, derivatives);
  const HostMatrix<float> weights =
      weighting ? weights_of(comm, samples, schema, *weighting) : HostMatrix<float>();
  SampleSet set{{}, {comm.sum(samples.rows())}, samples.source};
  if (schema.classes.empty())
    measure_quantities(context, schema.scaling.targets, samples.labels, elements_of(weights), set);
  const bool stays_sparse = samples.sparse_features && schema.graph.starts_with_layer();
  const HostMatrix<float> dense =
      stays_sparse ? HostMatrix<float>()
                   : data::dense_features<float>(comm, data::features_of(samples), samples.source);
  comm.agree([&] {
    set.samples.targets = mirrored<MemorySpace>(space, targets);
    set.samples.weights = mirrored<MemorySpace>(space, weights);
    if (samples.sparse_features && stays_sparse)
      set.samples.sparse = sparse_on_device(space, *samples.sparse_features, samples.source);
    else
      set.samples.features = mirrored<MemorySpace>(space, dense);
  });
  return set;
}

void require_usable(const Communicator& comm, const Samples& samples, const Schema& schema) {
  data::require_consistent(comm, samples);
  comm.agree([&] { require_fitting(samples, schema); });
}

SampleSet prepare_later(const Context& context, const Samples& samples, const Schema& schema) {
  const Communicator& comm = communicator_of(context);
  require_usable(comm, samples, schema);
  require_finite(comm, samples);
  if (comm.sum(samples.rows()) == 0)
    throw Error(samples.source + ": there are no samples");
  const Samples prepared = from_origins(comm, samples, schema.scaling);
  SampleSet set = prepare(context, prepared, schema);
  if (!schema.scaling.targets.floor.empty())
    measure_quantities(context, schema.scaling.targets, prepared.labels, {}, set, samples.labels);
  return set;
}

} // namespace talus::mlp
