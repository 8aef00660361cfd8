#include "mlp/schema.hpp"

#include "core/kokkos/allocate.hpp"
#include "io/features/classes.hpp"
#include "io/features/dataset_rows.hpp"
#include "io/features/encoding.hpp"
#include "io/text/fields.hpp"
#include "mlp/scaling.hpp"
#include "train/moments.hpp"
#include "train/row_weights.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::mlp {
namespace {

std::vector<std::string> classes_for(Loss loss, const Communicator& comm, const Samples& samples,
                                     const std::optional<Samples>& test) {
  if (loss == Loss::cross_entropy && samples.labels.extent(1) != 1)
    throw Error(fmt::format("{}: cross-entropy needs one column of labels, but there are {}; if "
                            "each says yes or no, give `.loss = binary`",
                            samples.source, samples.labels.extent(1)));
  std::vector<std::string> classes = io::find_classes(comm, samples, test);
  const std::int64_t count = std::ssize(classes);
  if (count < 2 || (loss == Loss::binary && count > 2))
    throw Error(fmt::format("{}: this loss needs {}two classes{}, but the labels have {}",
                            samples.source, loss == Loss::binary ? "" : "at least ",
                            samples.labels.extent(1) > 1 ? ", spelled alike in all columns" : "",
                            count));
  return classes;
}

void require_fitting(const Samples& samples, const Schema& schema) {
  const int width = samples.labels.extent_int(1);
  if (const int inputs = schema.architecture.widths[0];
      !samples.open_ended && samples.columns() != inputs)
    throw Error(fmt::format("{}: there are {} features, but the model takes {}", samples.source,
                            samples.columns(), inputs));
  if (samples.encoding && samples.encoding->has_categories() && schema.encoding->has_categories() &&
      samples.encoding->features != schema.encoding->features)
    throw Error(fmt::format(
        "{}: the features are not those of training; read it with that encoding", samples.source));
  if (const auto [theirs, ours] =
          std::ranges::mismatch(samples.feature_names, schema.feature_names);
      theirs != samples.feature_names.end() && ours != schema.feature_names.end())
    throw Error(fmt::format("{}: there is a column {} where training had {}; keep the order, and "
                            "check `.label_column`",
                            samples.source, io::shown(*theirs), io::shown(*ours)));
  if (width > 0 && width != schema.target_width())
    throw Error(fmt::format("{}: there are {} columns of labels, but the model has {}",
                            samples.source, width, schema.target_width()));
  if (schema.classes.empty() && !samples.label_names.empty())
    throw Error(
        fmt::format("{}: the squared loss needs numbers, but a label is {}{}", samples.source,
                    io::shown(samples.label_names[0]),
                    width > 1 ? "; if each column says yes or no, give `.loss = binary`" : ""));
}

/// Quantities, or class numbers.
HostMatrix<float> targets_of(const Communicator& comm, const Samples& samples,
                             const Schema& schema) {
  const HostMatrix<float> targets("talus::mlp::targets", samples.rows(), samples.labels.extent(1));
  const auto narrow = [](auto label) { return static_cast<float>(label); };
  if (schema.classes.empty())
    std::ranges::transform(elements_of(samples.labels), targets.data(), narrow);
  else
    std::ranges::transform(io::class_numbers(comm, samples, schema.classes), targets.data(),
                           narrow);
  return targets;
}

/// A column for each label if each is balanced by itself, and otherwise one or none.
HostMatrix<float> weights_of(const Communicator& comm, const Samples& samples,
                             const HostMatrix<float>& targets, ClassWeight rule) {
  if (!samples.weights && rule == ClassWeight::none)
    return {};
  const HostMatrix<float> weights("talus::mlp::weights", samples.rows(),
                                  rule == ClassWeight::none ? 1 : targets.extent(1));
  std::vector<int> classes(rule == ClassWeight::none ? 0 : samples.rows());
  for (std::size_t k = 0; k < weights.extent(1); ++k) {
    for (std::size_t row = 0; row < classes.size(); ++row)
      classes[row] = static_cast<int>(targets(row, k));
    const HostVector<double> column =
        train::weigh_rows(comm, samples.rows(), samples.weights, rule, classes, samples.source)
            .values.value_or(HostVector<double>());
    for (std::size_t row = 0; row < column.size(); ++row)
      weights(row, k) = static_cast<float>(column(row));
  }
  return weights;
}

SparseFeatures sparse_on_device(const ExecutionSpace& space, const SparseRows& rows,
                                const std::string& source) {
  const auto values = allocate<HostVector<float>>("talus::mlp::values", rows.values.size());
  std::ranges::transform(elements_of(rows.values), values.data(),
                         [](double x) { return static_cast<float>(x); });
  if (!all_finite(values))
    throw Error(fmt::format("{}: a value is too large for single precision", source));
  return {mirrored<MemorySpace>(space, rows.offsets), mirrored<MemorySpace>(space, rows.indices),
          mirrored<MemorySpace>(space, values)};
}

} // namespace

std::vector<std::string> Schema::output_names() const {
  std::vector<std::string> names = encoding->outputs;
  if (std::ssize(names) != target_width())
    names.clear();
  while (std::ssize(names) < target_width())
    names.push_back(std::to_string(names.size() + 1));
  return names;
}

void require_labels(const Samples& samples) {
  if (samples.labels.extent(1) == 0)
    throw Error(fmt::format("{}: there are no labels; give their file, as in `.labels_path`",
                            samples.source));
}

Schema make_schema(const Communicator& comm, const Samples& train,
                   const std::optional<Samples>& test, const Options& options) {
  const auto inputs = static_cast<int>(train.columns());
  Schema schema{{{inputs}, options.activation},
                options.loss.value_or(Loss::squared),
                {},
                {ColumnScaling::identity(inputs), ColumnScaling::identity(train.labels.extent(1))},
                train.feature_names,
                train.label_column,
                train.first_index,
                train.encoding};
  auto outputs = static_cast<int>(train.labels.extent(1));
  if (schema.loss != Loss::squared) {
    schema.classes = classes_for(schema.loss, comm, train, test);
    outputs = schema.loss == Loss::binary ? outputs : static_cast<int>(schema.classes.size());
  }
  std::ranges::copy(options.hidden, std::back_inserter(schema.architecture.widths));
  schema.architecture.widths.push_back(outputs);
  const bool has_encoding = train.encoding && train.encoding->width == inputs;
  schema.encoding =
      io::with_classes(has_encoding ? *train.encoding : Encoding{inputs}, schema.classes);
  return schema;
}

SampleSet prepare(const Context& context, const Samples& samples, const Schema& schema,
                  std::optional<ClassWeight> weighting) {
  const Communicator& comm = communicator_of(context);
  const ExecutionSpace& space = context.space();
  comm.agree([&] { require_fitting(samples, schema); });
  const HostMatrix<float> targets = targets_of(comm, samples, schema);
  const HostMatrix<float> weights =
      weighting ? weights_of(comm, samples, targets, *weighting) : HostMatrix<float>();
  SampleSet set{{}, {comm.sum(samples.rows())}, samples.source};
  if (schema.classes.empty())
    set.labels.variances =
        train::moments_of(comm, samples.labels, train::Rounding::none,
                          std::vector<double>(weights.data(), weights.data() + weights.size()))
            .variances;
  comm.agree([&] {
    set.samples.targets = mirrored<MemorySpace>(space, targets);
    set.samples.weights = mirrored<MemorySpace>(space, weights);
    if (samples.sparse_features)
      set.samples.sparse = sparse_on_device(space, *samples.sparse_features, samples.source);
    else
      set.samples.features = mirrored<MemorySpace>(space, samples.features);
  });
  return set;
}

SampleSet prepare_later(const Context& context, const Samples& samples, const Schema& schema) {
  const Communicator& comm = communicator_of(context);
  io::require_consistent(comm, samples);
  return prepare(context, from_origins(comm, samples, schema.scaling), schema);
}

std::vector<int> strata_of(const Communicator& comm, const Samples& samples, const Schema& schema) {
  comm.agree([&] { require_fitting(samples, schema); });
  if (schema.classes.empty())
    return std::vector<int>(samples.rows());
  std::vector<int> numbers = io::class_numbers(comm, samples, schema.classes);
  if (!schema.has_several_labels())
    return numbers;
  const int width = schema.target_width();
  std::vector<std::int64_t> counts(width);
  for (std::size_t at = 0; at < numbers.size(); ++at)
    counts[at % width] += numbers[at];
  comm.sum_each(counts);
  std::vector<int> strata(samples.rows(), width); // for those without a label
  for (std::size_t at = 0; at < numbers.size(); ++at)
    if (int& rarest = strata[at / width];
        numbers[at] == 1 && (rarest == width || counts[at % width] < counts[rarest]))
      rarest = static_cast<int>(at % width);
  return strata;
}

} // namespace talus::mlp
