#include "common_options.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"

#include <talus/mf/model.hpp>

#include <fmt/core.h>

namespace talus::app {
namespace {

struct Arguments {
  std::string model;
  std::string input;
  std::string output = "-";
  ReadOptions reading{.require_values = false};
};

void run(const Context& context, const Arguments& arguments) {
  check_run_files(context, {arguments.model, arguments.input}, {}, arguments.output);
  const auto model = mf::Model::load(context, arguments.model);
  const Ratings pairs = read_ratings(context, arguments.input, arguments.reading);
  const mf::Predictions predictions = model.predict(pairs);
  write_predictions(context, arguments.output, pairs, predictions.values);

  const RatingsSummary summary = pairs.summary();
  say(context, fmt::format("{}: {}", arguments.input, summary.layout));
  say(context,
      fmt::format("{} predictions, {} of them with an id that the model lacks{}", summary.entries,
                  predictions.unseen_pairs,
                  summary.has_values ? fmt::format("; RMSE {:#.6g}", predictions.rmse) : ""));
}

} // namespace

void add_mf_predict(Command parent) {
  auto [command, arguments] = parent.add_command("predict", "Predict values for pairs of ids", run);
  command.add_option("--model", arguments->model, "From `talus mf train`").required();
  command.add_option("--input", arguments->input, "Pairs of ids, with or without values")
      .required();
  command.add_option("--output", arguments->output, "CSV, in the input's order [standard output]");
  add_read_options(command, arguments->reading);
}

} // namespace talus::app
