#include "logreg/training/setup.hpp"

#include "data/samples/labels.hpp"
#include "io/text/fields.hpp"
#include "logreg/training/options.hpp"
#include "logreg/training/preconditioner.hpp"
#include "optim/update.hpp"
#include "train/checkpoint_file.hpp"
#include "train/stored_options.hpp"
#include "train/supervised.hpp"

#include <fmt/format.h>

#include <numeric>

namespace talus::logreg {
namespace {

/// Refuses labels that are measurements or ids, which a wrong column is likely to hold.
void require_classes(const std::vector<std::string>& classes, std::int64_t rows,
                     const std::string& source) {
  data::require_several(classes, source);
  const auto is_fraction = [](const std::string& name) {
    const double value = io::to_number(name).value_or(0);
    return value != std::floor(value);
  };
  const std::int64_t count = std::ssize(classes);
  if (count > 20 && (4 * count > rows || std::ranges::any_of(classes, is_fraction)))
    throw Error(fmt::format("{}: the {} samples have {} different labels, which do not look like "
                            "classes; see `.label_column`; a network predicts quantities",
                            source, rows, count));
}

Schema schema_of(const Communicator& comm, const Dataset& train,
                 const std::optional<Dataset>& test) {
  if (train.encoding && train.encoding->width != train.columns())
    throw Error(fmt::format("{}: there are {} features, but its encoding has {}", train.source,
                            train.columns(), train.encoding->width));
  std::vector<std::string> classes = data::find_classes(comm, train, test);
  require_classes(classes, comm.sum(train.rows()), train.source);
  return {std::move(classes), train.encoding
                                  ? train.encoding
                                  : std::make_shared<const Encoding>(Encoding{train.columns()})};
}

/// That of `start`. Where the features are only numbered, as in LIBSVM, either side may have more.
Schema continued_schema(const Communicator& comm, Dataset& train, const Schema& start) {
  start.admit(comm, train);
  Encoding encoding = *start.encoding;
  if (auto* sparse = std::get_if<SparseRows>(&train.features);
      sparse != nullptr && train.open_ended) {
    if (encoding.roles.empty() && encoding.fills.empty())
      encoding.width = std::max(encoding.width, sparse->columns);
    sparse->columns = std::max(encoding.width, sparse->columns);
  }
  if (train.columns() != encoding.width)
    throw Error(fmt::format("{}: there are {} features, but the model has {}", train.source,
                            train.columns(), encoding.width));
  return {start.classes, std::make_shared<const Encoding>(std::move(encoding))};
}

/// A measurement makes many rare classes, and a slip among two labels makes a third.
std::vector<std::string> doubt_classes(const Communicator& comm, const std::vector<int>& numbers,
                                       const Schema& schema) {
  std::vector<std::int64_t> counts(schema.classes.size());
  for (const int number : numbers)
    ++counts[number];
  comm.sum_each(counts);
  const auto [rarest, commonest] = std::ranges::minmax(counts);
  const auto is_number = [](const std::string& name) { return io::to_number(name).has_value(); };
  if (counts.size() > 20 && commonest > 10 * rarest &&
      std::ranges::all_of(schema.classes, is_number))
    return {
        fmt::format("each of the {} numbers among the labels is a class; if they are quantities, "
                    "a network predicts those",
                    counts.size())};
  const auto lone = std::ranges::find(counts, 1);
  if (lone == counts.end())
    return {};
  return {fmt::format("of the {} classes, {} has only one row; if that label is a slip, correct it",
                      counts.size(), io::shown(schema.classes[lone - counts.begin()]))};
}

/// The log loss of always giving each class its share of the weights. Collective.
double trivial_loss(const Communicator& comm, const Setup& setup) {
  const auto& weights = setup.train.weights;
  std::vector<double> shares(setup.schema.classes.size());
  const HostVector<double> labels = setup.train.labels.value_or(HostVector<double>());
  for (std::size_t row = 0; row < labels.size(); ++row)
    shares[std::max(0, static_cast<int>(labels(row)))] +=
        (weights ? (*weights)(row) : 1) / static_cast<double>(setup.sizes.rows);
  comm.sum_each(shares);
  double entropy = 0;
  for (const double share : shares)
    entropy -= share > 0 ? share * std::log(share) : 0;
  return entropy;
}

/// Takes the open options from a checkpoint, or else from `start`, which may be null. Collective.
void take_over_options(const Context& context, const ModelData* start, Setup& setup) {
  Options& options = setup.options;
  auto earlier = train::resumed_options(communicator_of(context), options.checkpoint, "logreg");
  if (earlier)
    options = inherit(options, *earlier, Scope::resumed);
  else if (start != nullptr)
    options = inherit(options, train::without_chosen(upgrade(start->metadata)), Scope::model);
  if (options.patience > 0 &&
      train::is_open(options.given, "validation_fraction", options.validation_fraction, 0.0))
    options.validation_fraction = train::usual_validation_fraction;
  setup.chosen = earlier ? (*earlier)[train::chosen_key]
                         : fmt::format("{}{}", options.lambda ? "" : "lambda ",
                                       options.step == 0 ? "step" : "");
  check(context, options);
}

/// Codes the labels and normalises the weights. Returns how many rows those stand for.
double code_rows(const Communicator& comm, Dataset& data, const Setup& setup) {
  const auto [values, total] =
      train::weigh_rows(comm, data, setup.schema.classes, setup.options.class_weight);
  data = data::with_coded_labels(comm, std::move(data), setup.schema.classes);
  if (values.extent(1) > 0)
    std::ranges::copy(elements_of(values),
                      data.weights.emplace("talus::logreg::weights", values.size()).data());
  return total;
}

/// The trace bounds the Hessian's eigenvalues. Collective.
double safe_step(const Communicator& comm, const Setup& setup) {
  const std::vector<double>& squares = setup.sizes.squares;
  const auto& weights = setup.train.weights;
  const double heaviest =
      comm.max(weights && weights->size() > 0 ? std::ranges::max(elements_of(*weights)) : 1);
  const double trace =
      std::accumulate(squares.begin(), squares.end() - (setup.options.intercept ? 0 : 1), 0.0) *
      heaviest * (setup.schema.blocks() > 1 ? 2 : 1);
  const double bound = steepest * trace / static_cast<double>(setup.sizes.rows) +
                       2 * setup.options.lambda.value_or(0);
  return std::isnormal(bound) ? 1 / bound : 1;
}

/// Where rounds take time, the default tolerance would refine an answer that has long settled. The
/// gap is measured as if the penalty were at least its default, so a smaller one needs less.
double settled_gap(const Setup& setup) {
  constexpr double least_entries = 1 << 19;
  constexpr double share = 1e-5;
  const Options& options = setup.options;
  const auto rows = static_cast<double>(setup.sizes.rows);
  const double entries = std::reduce(setup.sizes.nonzeros.begin(), setup.sizes.nonzeros.end() - 1);
  if (options.tolerance != Options().tolerance || entries < least_entries)
    return 0;
  return share * std::min(1.0, options.lambda.value_or(0) * rows);
}

} // namespace

Setup make_setup(const Context& context, Dataset train, const Options& given,
                 const std::optional<Dataset>& test, const ModelData* start) {
  const Communicator& comm = communicator_of(context);
  check(context, given);
  train = train::admit(comm, train, test);
  Schema schema = start != nullptr ? continued_schema(comm, train, start->schema)
                                   : schema_of(comm, train, test);
  Setup setup{given, std::move(schema), std::move(train)};
  take_over_options(context, start, setup);
  const Options options = setup.identifying = setup.options;
  if (options.patience > 0 && !test && options.validation_fraction == 0)
    throw OptionError("`.patience` needs a validation set or a test set; see "
                      "`.validation_fraction`");
  if (start != nullptr)
    setup.start = start->point(setup.schema.columns());
  if (setup.schema.blocks() > 1)
    setup.notes = doubt_classes(comm, data::class_numbers(comm, setup.train, setup.schema.classes),
                                setup.schema);
  if (options.validation_fraction > 0) {
    const auto [rest, validation] = train::hold_out_validation(
        comm, setup.train, setup.schema.classes, options.validation_fraction, options.code.seed);
    setup.train = rest;
    code_rows(comm, setup.validation.emplace() = validation, setup);
  }
  FeatureSizes sizes = measure_features(comm, setup.train, setup.schema.blocks());
  // Under L1, most weights stay at 0, which a matrix over all frequent columns would not know.
  if (options.optimizer == Optimizer::lbfgs && options.l1 == 0)
    sizes.frequent = measure_frequent(comm, setup.train, sizes);
  setup.standardization = {context, setup.train, setup.options, setup.schema.blocks()};
  setup.sizes = setup.standardization.apply(std::move(sizes));
  const bool has_weights = setup.train.weights.has_value();
  const double rows = code_rows(comm, setup.train, setup);
  setup.trivial_loss = trivial_loss(comm, setup);

  const bool lbfgs = options.optimizer == Optimizer::lbfgs;
  setup.options.lambda = options.lambda.value_or(options.l1 > 0 ? 0 : 1 / rows);
  setup.options.iterations = options.iterations.value_or(lbfgs ? 1000 : 100);
  setup.identifying.iterations = setup.options.iterations;
  if (!has_weights)
    setup.identifying.lambda = setup.options.lambda;
  if (options.step == 0 && !lbfgs)
    setup.options.step = safe_step(comm, setup);
  return setup;
}

optim::L1Penalty l1_penalty(const Options& options, const Schema& schema) {
  return {options.l1, schema.columns() + 1};
}

std::unique_ptr<optim::Descent> make_descent(const ExecutionSpace& space, const Setup& setup) {
  const Options& options = setup.options;
  const std::int64_t length = setup.schema.point_length();
  const optim::L1Penalty l1 = l1_penalty(options, setup.schema);
  std::unique_ptr<optim::Descent> descent;
  if (options.optimizer == Optimizer::lbfgs) {
    descent = optim::make_lbfgs(space, length,
                                make_preconditioner(space, setup.sizes, options.lambda.value_or(0),
                                                    options.intercept,
                                                    static_cast<int>(setup.schema.classes.size())),
                                optim::Tolerances{options.tolerance, settled_gap(setup)}, l1);
  } else {
    const optim::Options schedule{.step = options.step,
                                  .schedule = options.schedule,
                                  .decay_epochs = options.decay_iterations,
                                  .decay_factor = options.decay_factor};
    const auto steps = [schedule, total = options.iterations.value_or(0)](int iteration) {
      return optim::scheduled_step(schedule, iteration, total);
    };
    const auto make =
        options.optimizer == Optimizer::gd ? optim::make_gradient_descent : optim::make_nesterov;
    descent = make(space, length, steps, l1);
  }
  if (!setup.start.empty())
    descent->set_start(copy_to_device(space, "talus::logreg::start",
                                      setup.standardization.from_model(setup.start)));
  return descent;
}

} // namespace talus::logreg
