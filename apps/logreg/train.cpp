#include "cli/checkpoints.hpp"
#include "cli/common_options.hpp"
#include "cli/event_log.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/subcommands.hpp"
#include "logreg/options.hpp"

#include <talus/logreg/trainer.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::app {
namespace {

struct TrainArguments {
  SampleFiles data;
  std::string model;
  std::string log;
  logreg::Options options;
  std::shared_ptr<const GivenOptions> given;
};

Json evaluation_json(const logreg::Evaluation& evaluation) {
  const auto& test = evaluation.test;
  Json json{{"objective", evaluation.objective},
            {"train_loss", evaluation.log_loss},
            {"test_loss", test ? Json(test->log_loss) : Json()},
            {"test_accuracy", test ? Json(test->accuracy) : Json()},
            {"test_auc", test ? to_json(test->auc) : Json()}};
  if (const auto& validation = evaluation.validation)
    json.update(Json{{"validation_loss", validation->log_loss},
                     {"validation_accuracy", validation->accuracy}});
  return json;
}

std::string evaluation_text(const logreg::Evaluation& evaluation) {
  std::string text = fmt::format("objective {:#.10g}", evaluation.objective);
  if (const auto& validation = evaluation.validation)
    text += fmt::format("  validation loss {:#.5g}", validation->log_loss);
  if (const auto& test = evaluation.test)
    text += fmt::format("  test accuracy {:.4f}{}", test->accuracy,
                        test->auc ? fmt::format("  AUC {:.4f}", *test->auc) : "");
  return text;
}

void announce(const Context& context, const logreg::Trainer& trainer, EventLog& log) {
  const logreg::Options& options = trainer.options();
  const coding::Code& code = trainer.code();
  const bool lbfgs = options.optimizer == logreg::Optimizer::lbfgs;
  const char* optimizer = name_in(logreg::optimizer_names, options.optimizer);
  const char* scheme = name_in(coding::scheme_names, code.scheme());
  if (lbfgs && (options.step != 0 || options.schedule != optim::Schedule::constant))
    say(context, "note: L-BFGS finds its own steps; --step and --schedule are for --optimizer gd "
                 "and nesterov");
  say(context, fmt::format("{}{}, lambda {:.4g}{}, scheme {} for {} slow of {} worker{}, on {} x "
                           "{} (ranks x threads)",
                           optimizer, lbfgs ? "" : fmt::format(" with step {:.4g}", options.step),
                           options.lambda.value_or(0),
                           options.l1 > 0 ? fmt::format(", l1 {:.4g}", options.l1) : "", scheme,
                           code.stragglers(), code.workers(), code.workers() == 1 ? "" : "s",
                           context.size(), context.threads()));
  log.start("logreg train", {{"optimizer", optimizer},
                             {"iterations", options.iterations.value_or(0)},
                             {"lambda", to_json(options.lambda)},
                             {"l1", options.l1},
                             {"intercept", options.intercept},
                             {"standardize", options.standardize.value_or(true)},
                             {"class_weight", name_in(class_weight_names, options.class_weight)},
                             {"validation_fraction", options.validation_fraction},
                             {"step", lbfgs ? Json() : Json(options.step)},
                             {"scheme", scheme},
                             {"workers", code.workers()},
                             {"stragglers", code.stragglers()},
                             {"group_size", options.code.group_size},
                             {"seed", options.code.seed}});
}

void log_iteration(EventLog& log, const logreg::IterationReport& report) {
  Json replies = Json::array();
  for (const auto& seconds : report.reply_seconds)
    replies.push_back(to_json(seconds));
  log.write("iteration",
            {{{"iteration", report.iteration}, {"step", report.step}, {"rounds", report.rounds}},
             to_json(report.timing),
             evaluation_json(report.evaluation),
             {{"reply_seconds", replies}}});
}

/// On the coordinator, before anything waits for a straggler.
void finish(const Context& context, const TrainArguments& arguments, logreg::Trainer& trainer,
            const logreg::Model& model, EventLog& log, const Stopwatch& timer, int last_iteration,
            const Resumption& claim) {
  if (!arguments.model.empty())
    model.save(arguments.model);
  const logreg::Evaluation evaluation = trainer.evaluate();
  const int limit = trainer.options().iterations.value_or(0);
  const bool lbfgs = trainer.options().optimizer == logreg::Optimizer::lbfgs;
  const bool inexact =
      trainer.code().scheme() == coding::Scheme::ignore && trainer.code().stragglers() > 0;
  const int done = std::max(last_iteration, trainer.iteration());
  const int patience = trainer.options().patience;
  const bool cut_short =
      patience > 0 ? done - trainer.iteration() >= patience : !trainer.converged();
  if (lbfgs && inexact)
    say(context, "note: L-BFGS has not converged, since the scheme ignore leaves out rows in each "
                 "round; use --optimizer nesterov, or an exact scheme");
  else if (trainer.stalled())
    say(context, "note: L-BFGS has not converged, and finds no lower point; raise --lambda");
  else if (lbfgs && !trainer.converged() && trainer.iteration() == limit)
    say(context, "note: L-BFGS has not converged; raise --iterations or --lambda");
  if (!lbfgs && evaluation.objective > std::log(model.class_names().size()) + 1e-9)
    say(context, "note: the objective is above that of zero weights; use a smaller --step");
  say_notes(context, trainer.notes());
  Json metrics = evaluation_json(evaluation);
  metrics["converged"] =
      lbfgs ? Json(trainer.converged() && !trainer.stalled() && !inexact) : Json();
  const std::span weights(model.weights().data(), model.weights().size());
  const std::int64_t nonzeros = std::ssize(weights) - std::ranges::count(weights, 0);
  metrics["nonzeros"] = nonzeros;
  if (trainer.options().l1 > 0)
    say(context, fmt::format("{} of the {} weights are not 0", nonzeros, weights.size()));
  finish_training(context, log,
                  {done, cut_short ? limit : done, timer.seconds(), model.checksum(),
                   arguments.model, "iteration", patience, trainer.iteration(),
                   claim.lacks_best_state,
                   evaluation.validation ? "the lowest validation loss" : "the lowest test loss",
                   trainer.assess(), trainer.shortfall()},
                  metrics, evaluation_text(evaluation));
}

void run_train(const Context& context, TrainArguments arguments) {
  const Stopwatch timer;
  arguments.options.given = names_of(*arguments.given);
  logreg::check(context, arguments.options);
  check_sets(context, arguments.data, arguments.options);
  const Resumption claim =
      claim_run_files(context, {arguments.data.paths(), arguments.model, arguments.log},
                      arguments.options.checkpoint, arguments.options.patience);
  std::optional<logreg::Model> start;
  if (!arguments.data.start_model.empty()) {
    arguments.data.reading.encoding =
        start.emplace(logreg::Model::load(context, arguments.data.start_model)).encoding();
    arguments.data.reading.skip_unlabelled = true;
  }
  arguments.data.reading.keep_ids = resumes_with_ids(context, arguments.options.checkpoint);
  TrainAndTest<Dataset> sets = read_sets<Dataset>(context, arguments.data);
  const auto rows = static_cast<double>(context.sum(sets.train.rows()));
  arguments.options.reducer.on_long_wait = report_long_wait;
  EventLog log(context, arguments.log, claim.resumes);
  arguments.options.reducer.on_death = [&](int rank) {
    say(context, fmt::format("note: rank {} has died", rank));
    log.write("death", {{{"rank", rank}}});
  };
  bool suspended = false;
  arguments.options.checkpoint.on_written = [&](int done, bool suspends) {
    log_checkpoint(log, "iteration", done, suspends);
    suspended = suspends;
  };
  logreg::Trainer trainer =
      start ? logreg::Trainer(context, std::move(sets.train), arguments.options, sets.test, *start)
            : logreg::Trainer(context, std::move(sets.train), arguments.options, sets.test);
  sets = {};
  start.reset();

  announce(context, trainer, log);

  auto progress = std::make_unique<Progress>(context.rank() == 0,
                                             trainer.options().iterations.value_or(0), "iteration");
  Stopwatch shown;
  int last_iteration = 0;
  const auto on_iteration = [&](const logreg::IterationReport& report) {
    constexpr double seconds_between_lines = 0.25;
    log_iteration(log, report);
    last_iteration = report.iteration;
    if (report.iteration > 1 && shown.seconds() < seconds_between_lines)
      return;
    progress->show(report.iteration, evaluation_text(report.evaluation),
                   rows * report.rounds / report.timing.seconds, "samples");
    shown = {};
  };
  const auto on_finish = [&](const logreg::Model& model) {
    progress.reset();
    finish(context, arguments, trainer, model, log, timer, last_iteration, claim);
  };
  try {
    logreg::train(trainer, {on_iteration, on_finish});
  } catch (const coding::ShutdownTimeout& error) {
    if (!suspended)
      throw;
    say(context, fmt::format("the checkpoint is in place, though {}", error.what()));
    abort_job(stopped_with_checkpoint);
  }
  log.check();
}

void add_training(Command command, SampleFiles& files, logreg::Options& options) {
  command.add_heading("Training");
  command.add_choice("--preset", {"tandon"},
                     "Nesterov, step 10, 100 iterations, no intercept and no scaling",
                     [&](std::size_t) { options = logreg::tandon_options(); });
  command.add_enum("--optimizer", logreg::optimizer_names, options.optimizer, "[lbfgs]");
  command.add_option("--iterations", options.iterations, "[100; lbfgs: at most 1000]");
  command.add_option("--tolerance", options.tolerance,
                     "L-BFGS stops at this share of the first gradient [1e-7]");
  add_descent_options(command, options);
  command.add_option(
      "--l1", options.l1,
      "Weight of the weights' magnitudes, which makes some 0; --lambda is then 0 [0]");
  command.add_switch("--standardize,--standardise", "--no-standardize",
                     "Penalise as if all features had deviation 1, or none [all but indicators and "
                     "sparse features]",
                     [&](bool on) { options.standardize = on; });
  add_supervised_options(command, files, options);
  command.add_option("--evaluate-every", options.evaluate_every,
                     "Iterations between tests [1; 0: at the end]");
  add_patience(command, options.patience, options.validation_fraction, "iterations");
  command.add_option("--max-runtime", options.max_seconds,
                     "Seconds of training to stop after [0: never]");

  command.add_heading("Gradient coding");
  command.add_choice("--scheme", {coding::scheme_names.begin(), coding::scheme_names.end()},
                     "[naive; with --stragglers: fractional]", [&](std::size_t choice) {
                       options.code.scheme = static_cast<coding::Scheme>(choice);
                     });
  add_coding_options(command, options);
}

/// Adds an option that takes items like 3:200.
void add_pairs(Command command, const std::string& name, const std::string& form,
               const std::string& description, const std::function<void(int, double)>& take) {
  command.add_list(name, form, description, [take](const std::vector<std::string>& items) {
    return std::ranges::all_of(items, [&](std::string_view item) {
      const std::size_t colon = item.find(':');
      const auto whole = parse_number<int>(item.substr(0, colon));
      const auto number = parse_number<double>(item.substr(colon + 1));
      if (colon == std::string_view::npos || !whole || !number)
        return false;
      take(*whole, *number);
      return true;
    });
  });
}

void add_simulation(Command command, logreg::Options& options) {
  coding::Simulation& simulation = options.reducer.simulation;
  command.add_heading("Simulated stragglers");
  add_pairs(command, "--delay", "RANK:MS", "Delay a worker in every round",
            [&](int rank, double ms) { simulation.delay_seconds[rank] = ms / 1e3; });
  add_pairs(command, "--slowdown", "RANK:FACTOR", "Make a worker so many times slower",
            [&](int rank, double factor) { simulation.slowdown[rank] = factor; });
  add_pairs(command, "--random-stragglers", "COUNT:MS", "Delay workers that each round draws anew",
            [&](int count, double ms) {
              simulation.random_stragglers = count;
              simulation.random_delay_seconds = ms / 1e3;
            });
  add_row_cost(command, options, "0");
}

} // namespace

void add_logreg_train(Command parent) {
  auto [command, arguments] = parent.add_command(
      "train", "Train logistic regression, without waiting for stragglers", run_train);
  add_sample_files(command, arguments->data).required();
  command.add_option("--model", arguments->model, "Where to write the model (safetensors)");
  command.add_option("--log", arguments->log, "Where to write events (JSON Lines)");
  add_training(command, arguments->data, arguments->options);
  arguments->given = command.given();
  add_checkpoint_options(command, arguments->options.checkpoint);
  add_simulation(command, arguments->options);
  add_encoding_options(command, arguments->data.reading);
}

} // namespace talus::app
