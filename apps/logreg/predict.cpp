#include "cli/common_options.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/logreg/model.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::app {
namespace {

struct PredictArguments {
  std::string model;
  std::string input;
  TableOutput output;
  DatasetOptions reading;
};

void run_predict(const Context& context, PredictArguments arguments) {
  check_files(context, {arguments.model, arguments.input, arguments.reading.labels_path}, {},
              arguments.output.path);
  const auto model = logreg::Model::load(context, arguments.model);
  arguments.reading.encoding = model.encoding();
  const logreg::Predictions predictions =
      model.predict(read_further(context, arguments.input, arguments.reading));

  TableWriter output(context, arguments.output.path, arguments.output.format(),
                     {"prediction", "p_" + model.classes()[1]});
  output.append(static_cast<std::int64_t>(predictions.scores.size()), [&](std::int64_t i,
                                                                          TableWriter::Line& line) {
    const double score = predictions.scores(i);
    line.text(model.classes().at(score > 0 ? 1 : 0)).number(1 / (1 + std::exp(-score)));
  });
  output.commit();
  if (const auto& metrics = predictions.metrics)
    say(context,
        fmt::format("log loss {:#.6g}, accuracy {:.4f}{}", metrics->log_loss, metrics->accuracy,
                    metrics->auc ? fmt::format(", AUC {:.4f}", *metrics->auc) : ""));
}

} // namespace

void add_logreg_predict(Command parent) {
  auto [command, arguments] =
      parent.add_command("predict", "Predict classes and their probabilities", run_predict);
  command.add_option("--model", arguments->model, "From `talus logreg train`").required();
  command.add_option("--input", arguments->input, "Samples; delimited text needs no labels")
      .required();
  command.add_option("--labels", arguments->reading.labels_path,
                     "A file of labels to measure against");
  add_table_output(command, arguments->output);
  add_sample_options(command, arguments->reading);
}

} // namespace talus::app
