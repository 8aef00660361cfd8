#include "bench/log.hpp"
#include "bench/median.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "coding/construction.hpp"
#include "comm/deadline.hpp"
#include "core/util/require.hpp"
#include "io/text/fields.hpp"

#include <talus/io/generate.hpp>
#include <talus/logreg/trainer.hpp>

#include <fmt/format.h>

#include <set>

namespace talus::app {
namespace {

using coding::Scheme;

struct StragglerArguments {
  Inputs<Dataset> data;
  SyntheticClasses synthetic{.rows = 12'000};
  logreg::Options options{.optimizer = logreg::Optimizer::nesterov,
                          .intercept = false,
                          .row_seconds = 4e-6,
                          .standardize = false};
  int iterations = 20;
  std::vector<double> delays{0, 50, 100, 200};
  double slowdown = 2;
  bool random_delays = false;
  std::string log;
};

struct Sets {
  Dataset train;
  std::optional<Dataset> test = std::nullopt;
};

/// What befalls the stragglers.
struct Condition {
  double delay_ms = 0;
  double slowdown = 1;

  std::string name() const {
    return slowdown == 1 ? fmt::format("+{} ms", delay_ms) : fmt::format("{} x slower", slowdown);
  }
};

/// Of one run, on rank 0.
struct Curve {
  Scheme scheme;
  std::vector<double> elapsed = {0};
  std::vector<std::optional<double>> auc = {};
};

coding::CodeOptions code_for(const StragglerArguments& arguments, Scheme scheme) {
  coding::CodeOptions code = arguments.options.code;
  code.scheme = scheme;
  code.random = code.random && (scheme == Scheme::cyclic || scheme == Scheme::partial_cyclic);
  if (scheme == Scheme::partial_fractional || scheme == Scheme::partial_cyclic)
    code.group_size = 0; // they cannot form a tree
  return code;
}

class Experiment {
public:
  Experiment(const Context& context, const StragglerArguments& arguments, Sets sets)
      : context_(context), arguments_(&arguments), sets_(std::move(sets)),
        log_(context, arguments.log) {
    log_.start("bench stragglers", {{"stragglers", stragglers()},
                                    {"iterations", arguments.iterations},
                                    {"row_seconds", arguments.options.row_seconds}});
  }

  /// Returns the median seconds of an iteration.
  double measure(Scheme scheme, Condition condition, Curve& curve) {
    logreg::Trainer trainer(context_, sets_.train, options_for(scheme, condition), sets_.test);
    const Json which{{"scheme", name_in(coding::scheme_names, scheme)},
                     {"delay_seconds", condition.delay_ms / 1e3},
                     {"slowdown", condition.slowdown}};
    const auto auc_of = [](const logreg::Evaluation& evaluation) {
      return evaluation.test ? evaluation.test->auc : std::nullopt;
    };
    std::vector<double> seconds;
    double typical = 0;
    trainer.run([&] {
      curve.auc.push_back(auc_of(trainer.evaluate()));
      while (trainer.iteration() < arguments_->iterations) {
        const logreg::IterationReport report = trainer.step();
        seconds.push_back(report.timing.seconds);
        curve.elapsed.push_back(curve.elapsed.back() + seconds.back());
        curve.auc.push_back(auc_of(report.evaluation));
        log_.write("iteration", {which,
                                 {{"iteration", report.iteration},
                                  {"seconds", seconds.back()},
                                  {"elapsed_seconds", curve.elapsed.back()},
                                  {"objective", report.evaluation.objective},
                                  {"test_auc", to_json(curve.auc.back())}}});
      }
      typical = median(seconds);
      log_.write("case", {which, {{"seconds", typical}, {"test_auc", to_json(curve.auc.back())}}});
    });
    log_.check();
    return typical;
  }

private:
  int stragglers() const { return arguments_->options.code.stragglers.value_or(1); }

  logreg::Options options_for(Scheme scheme, Condition condition) const {
    logreg::Options options = arguments_->options;
    options.iterations = arguments_->iterations;
    options.code = code_for(*arguments_, scheme);
    options.reducer.on_long_wait = [this](const std::vector<int>& ranks) {
      speaker(context_).note("still waiting for " + comm::name_ranks(ranks));
    };
    coding::Simulation& simulation = options.reducer.simulation;
    for (int rank = context_.size() - stragglers(); rank < context_.size(); ++rank) {
      simulation.slowdown[rank] = condition.slowdown;
      simulation.delay_seconds[rank] = arguments_->random_delays ? 0 : condition.delay_ms / 1e3;
    }
    simulation.random_stragglers = arguments_->random_delays ? stragglers() : 0;
    simulation.random_delay_seconds = condition.delay_ms / 1e3;
    return options;
  }

  Context context_;
  const StragglerArguments* arguments_;
  Sets sets_;
  EventLog log_;
};

/// Leaves out the cyclic ones where they are refused, since the others are still worth a look.
std::vector<Scheme> possible_schemes(const Context& context, const StragglerArguments& arguments) {
  const auto require_code = [&](Scheme scheme) {
    coding::Code(std::max(1, context.size() - 1), code_for(arguments, scheme));
  };
  require_code(Scheme::partial_fractional);
  try {
    require_code(Scheme::cyclic);
  } catch (const OptionError& error) {
    say(context, fmt::format("note: {}", error.what()));
    return {Scheme::naive, Scheme::ignore, Scheme::fractional, Scheme::partial_fractional};
  }
  return {Scheme::naive,      Scheme::ignore,         Scheme::cyclic,
          Scheme::fractional, Scheme::partial_cyclic, Scheme::partial_fractional};
}

Sets datasets_for(const Context& context, const StragglerArguments& arguments) {
  if (const Inputs<Dataset>& data = arguments.data; !data.train.empty()) {
    Sets sets{read_input(context, data.train, data.reading, speaker(context))};
    sets.test = read_test_set(context, data, sets.train, speaker(context));
    return sets;
  }
  SyntheticClasses test = arguments.synthetic;
  test.first_row = std::exchange(test.rows, divide_up(test.rows, 5));
  return {generate_classes(context, arguments.synthetic), generate_classes(context, test)};
}

/// The AUC that each scheme had reached at a few times, up to the end of the longest run.
std::string auc_table(const std::vector<Curve>& curves, const Condition& condition) {
  constexpr std::array shares{1.0 / 32, 1.0 / 16, 1.0 / 8, 1.0 / 4, 1.0 / 2, 1.0};
  double longest = 0;
  for (const Curve& curve : curves)
    longest = std::max(longest, curve.elapsed.back());
  std::string text = fmt::format("\n{:<20}", "test AUC, " + condition.name());
  for (const double share : shares)
    text += fmt::format("{:>10.3g} s", share * longest);
  for (const Curve& curve : curves) {
    text += fmt::format("\n{:<20}", name_in(coding::scheme_names, curve.scheme));
    for (const double share : shares) {
      const auto auc = curve.auc[std::ranges::upper_bound(curve.elapsed, share * longest) -
                                 curve.elapsed.begin() - 1];
      text += auc ? fmt::format("{:>12.4f}", *auc) : fmt::format("{:>12}", "-");
    }
  }
  return text + '\n';
}

void run_stragglers(const Context& context, const StragglerArguments& arguments) {
  require_positive("iterations", arguments.iterations);
  require_between("slowdown", arguments.slowdown, 1.0, 1e6);
  check_files(context, arguments.data.paths(), {}, arguments.log);
  const std::vector<Scheme> schemes = possible_schemes(context, arguments);
  std::vector<Condition> conditions;
  for (const double delay : std::set(arguments.delays.begin(), arguments.delays.end()))
    conditions.push_back({delay});
  const std::size_t longest_delay = conditions.size() - 1;
  if (arguments.slowdown > 1)
    conditions.push_back({0, arguments.slowdown});

  Experiment experiment(context, arguments, datasets_for(context, arguments));
  std::string line = fmt::format("{:<20}", "ms an iteration");
  for (const Condition& condition : conditions)
    line += fmt::format("{:>12}", condition.name());
  say(context, line);
  std::vector<Curve> curves;
  for (const Scheme scheme : schemes) {
    line = fmt::format("{:<20}", name_in(coding::scheme_names, scheme));
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      Curve curve{scheme};
      line += fmt::format("{:>12.1f}", 1e3 * experiment.measure(scheme, conditions[i], curve));
      if (i == longest_delay)
        curves.push_back(std::move(curve));
    }
    say(context, line);
  }
  if (context.rank() == 0)
    say(context, curves[0].auc[0] ? auc_table(curves, conditions[longest_delay])
                                  : "for the AUC against time, give --test or --test-every");
}

} // namespace

void add_bench_stragglers(Command& parent) {
  auto [table, arguments] = parent.add_command(
      "stragglers", "Time the six schemes of gradient coding against slow workers", run_stragglers);
  add_input_options(table, arguments->data);
  table.add("rows", &arguments->synthetic.rows, "Of generated data, without --train [12000]");
  table.add("columns", &arguments->synthetic.columns, "Likewise [100]");
  table.add("iterations", &arguments->iterations, "Of Nesterov's method, in each case [20]");
  const auto take_delays = [&delays = arguments->delays](const Option::Words& items) {
    delays.clear();
    for (const std::string& item : items)
      delays.push_back(io::to_number(item).value_or(-1));
    return std::ranges::all_of(delays, [](double ms) { return ms >= 0 && std::isfinite(ms); });
  };
  table.add("delays", Option::Kind::list, "Of the last ranks [0,50,100,200]", take_delays).form =
      "MS,...";
  table.add("random_delays", &arguments->random_delays, "Delay workers that each round draws anew")
      .as(Option::Kind::flag);
  table.add("slowdown", &arguments->slowdown,
            "A further case: the last ranks so many times slower [2]");
  table.add("log", &arguments->log, "Where to write events (JSON Lines)");
  OptionTable of_training;
  add_options(of_training, arguments->options);
  table.borrow(of_training, {"lambda", "intercept", "step", "schedule", "decay_iterations",
                             "decay_factor", "seed", "stragglers", "group_size", "partitions",
                             "random_code", "shutdown_timeout", "row_cost"});
  table.at("intercept").also("!--no-intercept");
  add_options(table, arguments->data.reading, true);
}

} // namespace talus::app
