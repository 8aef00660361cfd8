#include "logreg/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

namespace talus::app {

void add_descent_options(Command command, logreg::Options& options) {
  command.add_option("--lambda", options.lambda, "Weight of the squared weights [1 / rows]");
  command.add_switch("--intercept", "--no-intercept", "Fit a constant, with no penalty",
                     [&](bool on) { options.intercept = on; });
  command.add_option("--step", options.step, "For gd and nesterov [a safe, small one]");
  command.add_enum("--schedule", optim::schedule_names, options.schedule, "[constant]");
  command.add_option("--decay-iterations", options.decay_iterations,
                     "Of the step and inverse schedules [10]");
  command.add_option("--decay-factor", options.decay_factor, "Of the step schedule [0.1]");
  command.add_option_function<std::uint64_t>(
      "--seed",
      [&](std::uint64_t seed) { options.code.seed = options.reducer.simulation.seed = seed; },
      "Of the random code and the random stragglers [1]");
}

void add_coding_options(Command command, logreg::Options& options) {
  command.add_option("--stragglers", options.code.stragglers,
                     "How many workers may be slow [1; naive: 0]");
  command.add_option(
      "--group-size", options.code.group_size,
      "Make a tree of groups of at most so many workers, each with its own code [0: one group]");
  command.add_option("--partitions", options.code.partitions,
                     "A worker's, in the partial schemes [2 (stragglers + 1)]");
  command.add_flag("--random-code", options.code.random, "The paper's code for the cyclic schemes");
  command.share_timeout(options.reducer.timeout_seconds);
  command.add_option("--shutdown-timeout", options.reducer.shutdown_seconds,
                     "Seconds to wait for all workers at the end [30]");
}

void add_row_cost(Command command, logreg::Options& options, const std::string& usual) {
  command.add_option_function<double>(
      "--row-cost", [&](double micros) { options.row_seconds = micros / 1e6; },
      fmt::format("Microseconds that a row takes, by sleeping [{}]", usual));
}

void report_long_wait(const std::vector<int>& ranks) {
  std::cerr << fmt::format("note: still waiting for rank{} {}\n", ranks.size() == 1 ? "" : "s",
                           fmt::join(ranks, ", "));
}

} // namespace talus::app
