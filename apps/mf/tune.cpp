#include "cli/event_log.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/subcommands.hpp"
#include "mf/train.hpp"

#include <talus/mf/tune.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace talus::app {
namespace {

struct TuneArguments {
  MfTrainArguments training;
  mf::Search search;
};

/// The options that a search varies.
Json varied_json(const mf::Options& options) {
  Json json{{"rank", options.rank}, {"lambda", options.lambda}};
  if (options.algorithm != mf::Algorithm::als)
    json["step"] = options.step;
  if (options.method == mf::Method::als)
    json["confidence"] = options.confidence;
  return json;
}

std::string varied_text(const mf::Options& options) {
  std::string text;
  const Json varied = varied_json(options);
  for (const auto& item : varied.items())
    text += fmt::format(" --{} {}", item.key(), item.value().dump());
  return text;
}

Json trial_json(const mf::Trial& trial) {
  const mf::Metrics& metrics = trial.metrics;
  return {{"options", varied_json(trial.options)},
          {"epochs", trial.epochs},
          {"test_loss", app::to_json(metrics.test_loss)},
          {"test_rmse", app::to_json(metrics.test_rmse)},
          {"ndcg", app::to_json(metrics.test_ndcg)}};
}

std::string trial_text(const mf::Trial& trial) {
  if (trial.epochs == 0)
    return "diverged";
  return (trial.metrics.test_ndcg
              ? fmt::format("NDCG {:.4f}", *trial.metrics.test_ndcg)
              : fmt::format("RMSE {:#.5g}", trial.metrics.test_rmse.value_or(0))) +
         (trial.epochs < trial.options.epochs
              ? fmt::format(", dropped after epoch {}", trial.epochs)
              : "");
}

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./,:=+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain))
    return word;
  std::string quoted = "'";
  for (const char c : word)
    quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

/// The given options that are not about the search, and then those that it has found.
std::string winning_command(const MfTrainArguments& training, bool has_values,
                            const mf::Options& best) {
  const std::set<std::string> own{
      "--trials", "--folds", "--split",  "--top",  "--test-fraction", "--test-every", "--test-seed",
      "--log",    "--rank",  "--lambda", "--step", "--confidence",    "--columns"};
  std::string command = "talus mf train";
  for (const auto& [name, value] : *training.given)
    if (!own.contains(name) && name != "--history")
      command += fmt::format(" {}{}{}", name, value.empty() ? "" : " ", for_shell(value));
  if (auto columns = training.reading.columns; !columns.empty()) {
    if (training.reading.with_times) // whose column only the split needs
      columns.resize(std::min<std::size_t>(columns.size(), has_values ? 3 : 2));
    command += " --columns " + for_shell(fmt::to_string(fmt::join(columns, ",")));
  }
  if (!best.history)
    command += " --no-history";
  return command + varied_text(best) + '\n';
}

void run_tune(const Context& context, TuneArguments arguments) {
  const Stopwatch timer;
  auto& [training, search] = arguments;
  training.options.given = names_of(*training.given);
  context.agree([&] { mf::validate(training.options); });
  std::vector<std::string> inputs = training.reading.more_paths;
  inputs.push_back(training.train);
  check_files(context, inputs, model_files(context, training.model, training.options.history),
              training.log);
  search.split = training.split.value_or(search.split);
  search.top = training.top.value_or(0);
  search.varies_rank = !is_given(*training.given, "--rank");
  search.varies_lambda = !is_given(*training.given, "--lambda");
  search.varies_step = !is_given(*training.given, "--step");
  search.varies_confidence = !is_given(*training.given, "--confidence");
  Ratings ratings = read_and_describe(context, training.train,
                                      mf::reading_for(training.options, training.reading));
  choose_for_data(context, ratings.summary(), training.options);

  EventLog log(context, training.log);
  log.start("mf tune",
            {{"trials", search.trials}, {"folds", search.folds}, {"seed", training.options.seed}});
  int number = 0;
  const mf::Trial best =
      mf::tune(context, ratings, training.options, search, [&](const mf::Trial& trial) {
        log.write("trial", {{{"trial", ++number}}, trial_json(trial)});
        say(context, fmt::format("trial {}/{}:{}  {}", number, search.trials,
                                 varied_text(trial.options), trial_text(trial)));
      });
  say(context, fmt::format("the best of {} trials, in {}: {}", number,
                           duration_text(timer.seconds()), trial_text(best)));
  const std::string command = winning_command(training, ratings.summary().has_values, best.options);
  if (training.log == "-")
    say(context, command.substr(0, command.size() - 1));
  else
    print(context, command);
  Json checksum;
  if (!training.model.empty()) {
    const mf::Model model = mf::train(context, std::move(ratings), best.options);
    model.save(training.model);
    checksum = model.checksum();
    say(context, fmt::format("saved {}, trained so on all entries", training.model));
  }
  log.write("done", {trial_json(best), {{"seconds", timer.seconds()}, {"checksum", checksum}}});
  log.check();
}

} // namespace

void add_mf_tune(Command parent) {
  auto [command, arguments] = parent.add_command(
      "tune", "Search for the best rank, penalty and step, but for those that are given", run_tune);
  MfTrainArguments& training = arguments->training;
  training.given = command.given();
  command.add_paths("--train", training.train, training.reading.more_paths, "Ratings").required();
  command.add_option("--trials", arguments->search.trials, "Candidates to try [20]")
      .within(1, std::numeric_limits<int>::max());
  const Option folds = command
                           .add_option("--folds", arguments->search.folds,
                                       "Cross-validate on K parts [1: hold out a fifth]")
                           .within(1, 1000);
  add_split_options(command, training.split, folds);
  add_split_rule(command, training.split, training.reading, folds);
  command.add_option("--top", training.top, "Judge by the NDCG of N items [RMSE; als and bpr: 10]");
  command.add_option("--model", training.model,
                     "Where to write the winner, trained on all entries");
  command.add_option("--log", training.log, "Where to write events (JSON Lines)");
  add_model_options(command, training.options);
  add_history_switch(command, training.options);
  add_read_options(command, training.reading);
}

} // namespace talus::app
