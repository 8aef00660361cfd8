#include "logreg/setup.hpp"

#include "core/util/require.hpp"
#include "io/features/classes.hpp"
#include "io/text/fields.hpp"
#include "logreg/preconditioner.hpp"
#include "optim/update.hpp"
#include "train/row_weights.hpp"
#include "train/validation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace talus::logreg {
namespace {

/// Refuses labels that are measurements or ids, which a wrong column is likely to hold.
void require_classes(const std::vector<std::string>& classes, std::int64_t rows,
                     const std::string& source) {
  io::require_several(classes, source);
  const auto is_fraction = [](const std::string& name) {
    const double value = io::to_number(name).value_or(0);
    return value != std::floor(value);
  };
  const std::int64_t count = std::ssize(classes);
  if (count > 20 && (4 * count > rows || std::ranges::any_of(classes, is_fraction)))
    throw Error(fmt::format("{}: the {} samples have {} different labels, which do not look like "
                            "classes; see `.label_column`; `talus mlp` predicts quantities",
                            source, rows, count));
}

Schema schema_of(const Communicator& comm, const Dataset& train,
                 const std::optional<Dataset>& test) {
  if (train.encoding && train.encoding->width != train.columns())
    throw Error(fmt::format("{}: there are {} features, but its encoding has {}", train.source,
                            train.columns(), train.encoding->width));
  if (test)
    io::require_consistent(comm, *test);
  std::vector<std::string> classes = io::find_classes(comm, train, test);
  require_classes(classes, comm.sum(train.rows()), train.source);
  return {std::move(classes), train.encoding
                                  ? train.encoding
                                  : std::make_shared<const Encoding>(Encoding{train.columns()})};
}

/// That of `start`. Where the features are only numbered, as in LIBSVM, either side may have more.
Schema continued_schema(const Communicator& comm, Dataset& train, const Schema& start) {
  start.admit(comm, train);
  if (comm.sum(train.rows()) == 0)
    throw Error(fmt::format("{}: there are no samples", train.source));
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

/// A slip among two labels makes a third class, which the user should hear of.
std::vector<std::string> doubt_lone_classes(const Communicator& comm,
                                            const std::vector<int>& numbers, const Schema& schema) {
  std::vector<std::int64_t> counts(schema.classes.size());
  for (const int number : numbers)
    ++counts[number];
  comm.sum_each(counts);
  const auto lone = std::ranges::find(counts, 1);
  if (schema.blocks() == 1 || lone == counts.end())
    return {};
  return {fmt::format("of the {} classes, {} has only one row; if that label is a slip, correct it",
                      counts.size(), io::shown(schema.classes[lone - counts.begin()]))};
}

/// Penalties and weights are given anew, which is easily forgotten.
void note_dropped_options(const io::Metadata& before, Setup& setup) {
  const io::Metadata now = describe(setup.options);
  for (const char* option : {"l1", "standardize", "class_weight"})
    if (before.contains(option) && !now.contains(option))
      setup.notes.push_back(fmt::format(
          "the model to go on from was trained with `.{}`, and this run is not", option));
}

/// Codes the labels and normalises the weights. Returns how many rows those stand for.
double code_rows(const Communicator& comm, Dataset& data, const Setup& setup) {
  const ClassWeight rule = setup.options.class_weight;
  const auto [values, total] = train::weigh_rows(
      comm, data.rows(), data.weights, rule,
      rule == ClassWeight::none ? std::vector<int>()
                                : io::class_numbers(comm, data, setup.schema.classes),
      data.source);
  data = io::with_coded_labels(comm, std::move(data), setup.schema.classes);
  data.weights = values;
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

} // namespace

void check(const Context& context, const Options& options) {
  const Communicator& comm = communicator_of(context);
  comm.agree([&] {
    require_not_negative("iterations", options.iterations.value_or(0));
    require_not_negative("lambda", options.lambda.value_or(0));
    require_not_negative("`.l1`", options.l1);
    require_not_negative("tolerance", options.tolerance);
    require_not_negative("step", options.step);
    require_positive("decay iterations", options.decay_iterations);
    require_positive("decay factor", options.decay_factor);
    require_not_negative("evaluate every", options.evaluate_every);
    require_not_negative("row cost", options.row_seconds);
    require_not_negative("max runtime", options.max_seconds);
    train::require_valid_fraction(options.validation_fraction);
    if (options.patience < 0 || (options.patience > 0 && options.evaluate_every == 0))
      throw OptionError("`.patience` must not be negative, and needs a test set that is evaluated "
                        "during training");
    [[maybe_unused]] const coding::Code code(std::max(1, context.size() - 1), options.code);
  });
  comm.require_same("checkpoints", options.checkpoint.path);
  comm.require_same("the options", fmt::to_string(fmt::join(describe(options), " ")));
}

Setup make_setup(const Context& context, Dataset train, const Options& options,
                 const std::optional<Dataset>& test, const ModelData* start) {
  const Communicator& comm = communicator_of(context);
  check(context, options);
  if (options.patience > 0 && !test && options.validation_fraction == 0)
    throw OptionError("`.patience` needs a test set that is evaluated during training, or "
                      "`.validation_fraction`");
  io::require_consistent(comm, train);
  io::drop_weightless_rows(comm, train);
  Schema schema = start != nullptr ? continued_schema(comm, train, start->schema)
                                   : schema_of(comm, train, test);
  Setup setup{options, std::move(schema), std::move(train)};
  if (start != nullptr) {
    setup.start = start->point(setup.schema.columns());
    note_dropped_options(start->metadata, setup);
    setup.options.intercept |=
        std::ranges::any_of(elements_of(start->intercepts), [](double b) { return b != 0; });
  }
  if (setup.schema.blocks() > 1 || options.validation_fraction > 0) {
    const std::vector<int> numbers = io::class_numbers(comm, setup.train, setup.schema.classes);
    std::ranges::move(doubt_lone_classes(comm, numbers, setup.schema),
                      std::back_inserter(setup.notes));
    if (options.validation_fraction > 0)
      code_rows(comm,
                setup.validation.emplace(train::hold_out_validation(
                    comm, setup.train, numbers, options.validation_fraction, options.code.seed)),
                setup);
  }
  const double rows = code_rows(comm, setup.train, setup);

  FeatureSizes sizes = measure_features(comm, setup.train, setup.schema.blocks());
  setup.standardization = {context, setup.train, setup.options, setup.schema.blocks()};
  setup.sizes = setup.standardization.apply(std::move(sizes));
  const bool lbfgs = options.optimizer == Optimizer::lbfgs;
  setup.options.lambda = options.lambda.value_or(options.l1 > 0 ? 0 : 1 / rows);
  setup.options.iterations = options.iterations.value_or(lbfgs ? 1000 : 100);
  if (options.step == 0 && !lbfgs)
    setup.options.step = safe_step(comm, setup);
  return setup;
}

io::Metadata describe(const Options& options) {
  io::Metadata metadata{{"optimizer", name_in(optimizer_names, options.optimizer)},
                        {"lambda", options.lambda ? fmt::to_string(*options.lambda) : "default"},
                        {"fits_intercept", fmt::to_string(options.intercept)}};
  if (options.optimizer == Optimizer::lbfgs)
    metadata["tolerance"] = fmt::to_string(options.tolerance);
  else
    metadata["step"] = fmt::format("{} {} decay_iterations={} decay_factor={}", options.step,
                                   name_in(optim::schedule_names, options.schedule),
                                   options.decay_iterations, options.decay_factor);
  // These appear only if they are used, since a checkpoint must have the same ones.
  if (options.l1 > 0)
    metadata["l1"] = fmt::to_string(options.l1);
  if (options.standardize)
    metadata["standardize"] = "true";
  if (options.class_weight != ClassWeight::none)
    metadata["class_weight"] = name_in(class_weight_names, options.class_weight);
  if (options.validation_fraction > 0)
    metadata["validation"] =
        fmt::format("{} seed={}", options.validation_fraction, options.code.seed);
  return metadata;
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
    descent = optim::make_lbfgs(
        space, length,
        make_preconditioner(space, setup.sizes, options.lambda.value_or(0), options.intercept),
        options.tolerance, l1);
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
