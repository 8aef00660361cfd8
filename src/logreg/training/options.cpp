#include "logreg/training/options.hpp"

namespace talus::logreg {
namespace {

/// An option that takes items like 3:200.
void add_pairs(OptionTable& table, const std::string& name, const std::string& form,
               std::string help, const std::function<void(int, double)>& take) {
  const auto take_item = [take](std::string_view item) {
    const std::size_t colon = item.find(':');
    const auto whole = parse_option<int>(item.substr(0, colon));
    const auto number = parse_option<double>(item.substr(colon + 1));
    if (colon == std::string_view::npos || !whole || !number)
      return false;
    take(*whole, *number);
    return true;
  };
  table
      .add(name, Option::Kind::list, std::move(help),
           [=](const Option::Words& items) { return std::ranges::all_of(items, take_item); })
      .form = form;
}

void add_coding_options(OptionTable& table, Options& o) {
  table.section("Gradient coding", Scope::run);
  table.add("scheme", &o.code.scheme, coding::scheme_names,
            "How workers share the data [naive; with `.stragglers`: fractional]");
  table.add("stragglers", &o.code.stragglers, "How many workers may be slow [1; naive: 0]");
  table.add(
      "group_size", &o.code.group_size,
      "Make a tree of groups of at most so many workers, each with its own code [0: one group]");
  table.add("partitions", &o.code.partitions,
            "A worker's, in the partial schemes [2 (stragglers + 1)]");
  table.section("Gradient coding", Scope::run, Audience::program);
  table.add("random_code", &o.code.random, "The paper's code for the cyclic schemes")
      .as(Option::Kind::flag);
  table
      .add("shutdown_timeout", &o.reducer.shutdown_seconds,
           "Seconds to wait for all workers at the end")
      .positive();

  coding::Simulation& simulation = o.reducer.simulation;
  table.section("Simulated stragglers", Scope::run, Audience::program);
  add_pairs(table, "delay", "RANK:MS", "Delay a worker in every round",
            [&](int rank, double ms) { simulation.delay_seconds[rank] = ms / 1e3; });
  add_pairs(table, "slowdown", "RANK:FACTOR", "Make a worker so many times slower",
            [&](int rank, double factor) { simulation.slowdown[rank] = factor; });
  add_pairs(table, "random_stragglers", "COUNT:MS", "Delay workers that each round draws anew",
            [&](int count, double ms) {
              simulation.random_stragglers = count;
              simulation.random_delay_seconds = ms / 1e3;
            });
  table.add("row_cost", &o.row_seconds, "Microseconds that a row takes, by sleeping")
      .per_second(1e6);
}

} // namespace

void add_options(OptionTable& table, Options& o) {
  table.record_in(o.given);
  table.section("Training");
  const auto take_preset = [&](const Option::Words&) {
    o = train::with_defaults(o, tandon_options());
    return true;
  };
  table
      .add("preset", Option::Kind::choice,
           "Nesterov, step 10, 100 iterations, no intercept and no scaling", take_preset,
           {"tandon"})
      .in(Scope::rank);
  table.add("optimizer", &o.optimizer, optimizer_names, "L-BFGS needs no step size");
  table.add("iterations", &o.iterations, "The most that are run [100; lbfgs: 1000]")
      .in(Scope::resumed);
  table.add("tolerance", &o.tolerance,
            "L-BFGS stops at this share of the first gradient [1e-07, or sooner on large data]");
  table.add("lambda", &o.lambda, "Weight of the squared weights [1 / rows; with `.l1`: 0]");
  table.add("l1", &o.l1, "Weight of the weights' magnitudes, which makes some 0");
  table.add("intercept", &o.intercept, "Fit a constant, with no penalty").as(Option::Kind::flag);
  table
      .add("standardize", &o.standardize,
           "Penalise as if all features had deviation 1, or none [all but indicators and sparse "
           "features]")
      .as(Option::Kind::flag)
      .also("--standardise");
  table.add("class_weight", &o.class_weight, class_weight_names,
            "balanced lets every class count the same");
  table.add("step", &o.step, "For gd and nesterov [a safe, small one]");
  table.add("schedule", &o.schedule, optim::schedule_names, "How the step falls");
  table.add("decay_iterations", &o.decay_iterations, "Of the step and inverse schedules").within(1);
  table.add("decay_factor", &o.decay_factor, "Of the step schedule").positive();
  table
      .add("seed", &o.code.seed, "Of the validation set, the random code and the random stragglers")
      .in(Scope::identity)
      .then([&] { o.reducer.simulation.seed = o.code.seed; });
  table.add("evaluate_every", &o.evaluate_every, "Iterations between tests [1; 0: at the end]")
      .in(Scope::run);
  train::add_stopping_options(table, o, "iterations");
  add_coding_options(table, o);
  train::add_checkpoint_options(table, o.checkpoint);
}

void check(const Context& context, const Options& options) {
  train::check_options(communicator_of(context), options);
  if (options.patience > 0 && options.evaluate_every == 0)
    throw OptionError("`.patience` needs measurements during training; see `.evaluate_every`");
  [[maybe_unused]] const coding::Code code(std::max(1, context.size() - 1), options.code);
}

void erase_unused(const Options& options, io::Metadata& words) {
  if (options.validation_fraction == 0)
    words.erase("seed");
  if (options.optimizer != Optimizer::lbfgs)
    words.erase("tolerance");
  else
    for (const char* name : {"step", "schedule", "decay_iterations", "decay_factor"})
      words.erase(name);
}

io::Metadata upgrade(io::Metadata words) {
  if (!words.contains("fits_intercept"))
    return words;
  words["intercept"] = words.extract("fits_intercept").mapped();
  if (const auto parts = train::unpack(words, "step"); parts.size() > 1)
    words["schedule"] = parts[1];
  const auto validation = train::unpack(words, "validation");
  words["validation_fraction"] = validation.empty() ? "0" : validation[0];
  words.erase("validation");
  words.emplace("standardize", "false");
  for (auto& [name, word] : words)
    if (word == "default" || word == "measurements")
      word = Option::unset;
  return words;
}

Options inherit(const Options& options, io::Metadata words, Scope scope) {
  words = upgrade(std::move(words));
  erase_unused(train::inherit(options, words, scope), words);
  return train::inherit(options, words, scope);
}

} // namespace talus::logreg
