#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/mf/job.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::app {
namespace {

struct PredictArguments {
  std::string model;
  std::string input;
  TableOutput output;
  ReadOptions reading{.require_values = false, .skip_unrated = false};
};

void run_predict(const Context& context, const PredictArguments& arguments) {
  check_files(context, {arguments.model, arguments.input}, {}, arguments.output.path);
  const auto model = mf::Model::load(context, arguments.model, false);
  const Ratings pairs = read_input<Ratings>(context, arguments.input,
                                            model.reading(arguments.reading), speaker(context));
  const mf::Predictions predictions = model.predict(pairs);
  write_predictions(context, arguments.output.path, pairs, predictions.values,
                    arguments.output.format());

  const RatingsSummary summary = pairs.summary();

  say(context,
      fmt::format("{} predictions, {} of them with an id that the model lacks{}", summary.entries,
                  predictions.unseen_pairs,
                  !std::isnan(predictions.rmse) ? fmt::format("; RMSE {:#.6g}", predictions.rmse)
                                                : ""));
  mf::warn_of_unknown_ids(speaker(context), arguments.input, predictions.unseen_pairs,
                          summary.entries);
}

} // namespace

void add_mf_predict(Command& parent) {
  auto [table, arguments] =
      parent.add_command("predict", "Predict values for pairs of ids", run_predict);
  table.add("model", &arguments->model, "From `talus mf train`").required();
  table.add("input", &arguments->input, "Pairs of ids, with or without values").required();
  add_table_output(table, arguments->output);
  add_options(table, arguments->reading);
}

} // namespace talus::app
