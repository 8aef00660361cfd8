#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/mf/job.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace talus::app {
namespace {

struct TuneArguments {
  mf::Job job;
  mf::Search search;
  OptionTable* table = nullptr;
};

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
std::string winning_command(const TuneArguments& arguments, bool has_values,
                            const mf::Options& best) {
  const OptionNames own{"trials",     "folds",      "split",  "top",  "test_fraction",
                        "test_every", "test_seed",  "log",    "rank", "lambda",
                        "step",       "confidence", "columns"};
  std::string command = "talus mf train";
  for (const Option& option : *arguments.table)
    for (const std::string& word :
         own.contains(option.name) ? Option::Words() : option.given.value_or(Option::Words()))
      command +=
          option.kind == Option::Kind::flag
              ? fmt::format(" {}", flag_of((option.get() == "true" ? "" : "no_") + option.name))
              : fmt::format(" {} {}", flag_of(option.name), for_shell(word));
  if (auto columns = arguments.job.inputs.reading.columns; !columns.empty()) {
    if (arguments.job.inputs.reading.with_times) // whose column only the split needs
      columns.resize(std::min<std::size_t>(columns.size(), has_values ? 3 : 2));
    command += " --columns " + for_shell(fmt::to_string(fmt::join(columns, ",")));
  }
  return command + " " + with_flags(mf::varied_text(best));
}

void run_tune(const Context& context, const TuneArguments& arguments) {
  const auto print_command = [&](const mf::Trial& best, const RatingsSummary& data) {
    const std::string command = winning_command(arguments, data.has_values, best.options);
    arguments.job.log == "-" ? say(context, command) : print(context, command + '\n');
  };
  mf::tune(context, arguments.job, arguments.search, speaker(context), print_command);
}

} // namespace

void add_mf_tune(Command& parent) {
  auto [table, arguments] = parent.add_command(
      "tune", "Search for the best rank, penalty and step, but for those that are given", run_tune);
  arguments->table = &table;
  mf::Job& job = arguments->job;
  OptionTable of_training;
  add_options(of_training, job);
  table.borrow(of_training, {"train"});
  table.at("train").required();
  table.add("trials", &arguments->search.trials, "Candidates to try").within(1);
  table.add("folds", &arguments->search.folds, "Cross-validate on K parts [1: hold out a fifth]")
      .within(1, 1000);
  add_split_options(table, job.inputs.split, "folds", &job.inputs.reading);
  table.add("top", &job.top, "Judge by the NDCG of N items [RMSE; als and bpr: 10]");
  table.add("model", &job.model, "Where to write the winner, trained on all entries");
  table.borrow(of_training,
               {"log", "preset", "rank", "epochs", "step", "lambda", "confidence", "grid", "seed",
                "precision", "algorithm", "nonnegative", "history", "neighbors", "min_value"});
  add_options(table, job.inputs.reading);
}

} // namespace talus::app
