#include "mlp/schema.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/allocate.hpp"
#include "io/features/encoding.hpp"
#include "io/features/origin.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

namespace talus::mlp {
namespace {

template <class T>
std::span<const T> elements(const HostMatrix<T>& matrix) {
  return {matrix.data(), matrix.size()};
}

std::string name_of(const Samples& samples, double label) {
  return samples.label_names.empty() ? fmt::to_string(label + 0.0)
                                     : samples.label_names.at(static_cast<std::size_t>(label));
}

void require_consistent(const Communicator& comm, const Samples& samples) {
  comm.require_same("the widths of " + samples.source,
                    fmt::format("{} and {}", samples.features.extent(1), samples.labels.extent(1)));
  const auto finite = [](auto x) { return std::isfinite(x); };
  comm.agree([&] {
    if (samples.labels.extent(1) > 0 && samples.labels.extent(0) != samples.features.extent(0))
      throw Error(fmt::format("{}: each sample needs one row of labels", samples.source));
    if (!std::ranges::all_of(elements(samples.features), finite) ||
        !std::ranges::all_of(elements(samples.labels), finite))
      throw Error(fmt::format("{}: a value is not finite", samples.source));
  });
  if (comm.sum(static_cast<std::int64_t>(samples.features.extent(0))) == 0)
    throw Error(fmt::format("{}: there are no samples", samples.source));
}

Loss usual_loss(const Communicator& comm, const Samples& samples) {
  const bool whole =
      std::ranges::all_of(elements(samples.labels), [](double y) { return y == std::floor(y); });
  return comm.sum(whole ? 0 : 1) == 0 && samples.labels.extent(1) == 1 ? Loss::cross_entropy
                                                                       : Loss::squared;
}

std::vector<std::string> find_classes(const Communicator& comm, const Samples& samples,
                                      const std::optional<Samples>& test, const Options& options) {
  if (samples.labels.extent(1) != 1)
    throw Error(fmt::format("{}: classes need one column of labels, but there are {}",
                            samples.source, samples.labels.extent(1)));
  std::set<double> labels(elements(samples.labels).begin(), elements(samples.labels).end());
  if (test && test->origin && test->origin->is_held_out && test->label_names == samples.label_names)
    labels.insert(elements(test->labels).begin(), elements(test->labels).end());
  for (const auto& others :
       comm::exchange(comm, comm::PerRank<double>(comm.size(), {labels.begin(), labels.end()})))
    labels.insert(others.begin(), others.end());
  const std::int64_t count = std::ssize(labels);
  const std::int64_t total = comm.sum(static_cast<std::int64_t>(samples.labels.extent(0)));
  if (count < 2 || (options.loss == Loss::binary && count > 2))
    throw Error(fmt::format("{}: this loss needs {}two classes, but the labels have {}",
                            samples.source, options.loss == Loss::binary ? "" : "at least ",
                            count));
  if (!options.loss && samples.label_names.empty() && count > 20 &&
      (count > 1000 || 4 * count > total))
    throw Error(fmt::format(
        "{}: the labels are {} different whole numbers; say with `.loss` whether they are "
        "classes (cross-entropy) or quantities (squared)",
        samples.source, count));
  std::vector<std::string> classes;
  classes.reserve(count);
  for (const double label : labels)
    classes.push_back(name_of(samples, label));
  return classes;
}

struct Moments {
  std::vector<double> means;
  std::vector<double> variances;
};

/// Of each column over all ranks. The means are rounded to a T, as they will be subtracted.
template <class T>
Moments moments_of(const Communicator& comm, const HostMatrix<T>& values) {
  const auto total = static_cast<double>(comm.sum(static_cast<std::int64_t>(values.extent(0))));
  const auto column_means = [&](auto term) {
    std::vector<double> sums(values.extent(1));
    for (std::size_t i = 0; i < values.extent(0); ++i)
      for (std::size_t f = 0; f < sums.size(); ++f)
        sums[f] += term(values(i, f), f);
    comm.sum_each(sums);
    for (double& sum : sums)
      sum /= total;
    return sums;
  };
  std::vector<double> means = column_means([](double x, std::size_t) { return x; });
  for (double& mean : means)
    mean = static_cast<T>(mean);
  return {means, column_means([&](double x, std::size_t f) { return std::pow(x - means[f], 2); })};
}

/// A column that never varies gets the factor `if_constant`.
ColumnScaling standardizing(const Moments& moments, float if_constant) {
  ColumnScaling scaling{{moments.means.begin(), moments.means.end()}, {}};
  for (const double variance : moments.variances) {
    // Rounding the variance first hides the order of the sum, but it may be out of range.
    const auto rounded = static_cast<float>(variance);
    const float factor = std::isnormal(rounded) ? 1 / std::sqrt(rounded)
                                                : static_cast<float>(1 / std::sqrt(variance));
    scaling.factor.push_back(std::isfinite(factor) ? factor : if_constant);
  }
  return scaling;
}

} // namespace

void require_labels(const Samples& samples) {
  if (samples.labels.extent(1) == 0)
    throw Error(fmt::format("{}: there are no labels; give their file, as in `.labels_path`",
                            samples.source));
}

LabelSummary summarize_labels(const Communicator& comm, const Samples& samples,
                              const Schema& schema) {
  return {comm.sum(static_cast<std::int64_t>(samples.features.extent(0))),
          schema.classes.empty() ? moments_of(comm, samples.labels).variances
                                 : std::vector<double>()};
}

Schema make_schema(const Communicator& comm, const Samples& train,
                   const std::optional<Samples>& test, const Options& options) {
  require_consistent(comm, train);
  require_labels(train);
  const auto inputs = static_cast<int>(train.features.extent(1));
  if (inputs == 0)
    throw Error(fmt::format("{}: there are no features", train.source));
  Schema schema{{{inputs}, options.activation},
                options.loss.value_or(usual_loss(comm, train)),
                {},
                {ColumnScaling::identity(inputs), ColumnScaling::identity(train.labels.extent(1))},
                train.feature_names,
                train.label_column,
                train.first_index,
                train.encoding};
  auto outputs = static_cast<int>(train.labels.extent(1));
  if (schema.loss != Loss::squared) {
    schema.classes = find_classes(comm, train, test, options);
    outputs = schema.loss == Loss::binary ? 1 : static_cast<int>(schema.classes.size());
  }
  std::ranges::copy(options.hidden, std::back_inserter(schema.architecture.widths));
  schema.architecture.widths.push_back(outputs);
  if (options.standardize) // a feature that never varied can tell nothing
    schema.scaling.inputs = standardizing(moments_of(comm, train.features), 0);
  if (options.standardize && schema.loss == Loss::squared)
    schema.scaling.targets = standardizing(moments_of(comm, train.labels), 1);
  const bool has_encoding = train.encoding && train.encoding->width == inputs;
  schema.encoding =
      io::with_classes(has_encoding ? *train.encoding : Encoding{inputs}, schema.classes);
  return schema;
}

DeviceSamples prepare(const Context& context, const Samples& samples, const Schema& schema) {
  const Communicator& comm = communicator_of(context);
  require_consistent(comm, samples);
  const auto width = static_cast<int>(samples.labels.extent(1));
  const HostMatrix<float> targets("talus::mlp::targets", samples.features.extent(0), width);
  DeviceSamples result;
  comm.agree([&] {
    if (const int inputs = schema.architecture.widths[0];
        !samples.open_ended && samples.features.extent_int(1) != inputs)
      throw Error(fmt::format("{}: there are {} features, but the model takes {}", samples.source,
                              samples.features.extent(1), inputs));
    if (samples.encoding && samples.encoding->has_categories() &&
        schema.encoding->has_categories() &&
        samples.encoding->features != schema.encoding->features)
      throw Error(
          fmt::format("{}: the features are not those of training; read it with that encoding",
                      samples.source));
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
      throw Error(fmt::format("{}: the squared loss needs numbers, but a label is {}",
                              samples.source, io::shown(samples.label_names[0])));
    std::map<std::string, float> number_of;
    for (const std::string& name : schema.classes)
      number_of.emplace(name, static_cast<float>(number_of.size()));
    std::ranges::transform(elements(samples.labels), targets.data(), [&](double label) {
      if (schema.classes.empty())
        return static_cast<float>(label);
      const auto found = number_of.find(name_of(samples, label));
      if (found == number_of.end())
        throw Error(fmt::format("{}: the label {} does not occur in training", samples.source,
                                io::shown(name_of(samples, label))));
      return found->second;
    });
    result = {mirrored<MemorySpace>(context.space(), samples.features),
              mirrored<MemorySpace>(context.space(), targets)};
  });
  return result;
}

} // namespace talus::mlp
