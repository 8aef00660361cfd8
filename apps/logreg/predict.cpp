#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/logreg/model.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct PredictArguments {
  std::string model;
  std::string input;
  TableOutput output;
  SampleOptions reading;
};

void run_predict(const Context& context, const PredictArguments& arguments) {
  check_files(context, {arguments.model, arguments.input, arguments.reading.labels_path}, {},
              arguments.output.path);
  const auto model = logreg::Model::load(context, arguments.model);
  const auto data = read_later_input<Dataset>(context, arguments.input,
                                              model.reading(arguments.reading), speaker(context));
  if (const auto metrics =
          model.write_predictions(data, arguments.output.path, arguments.output.format()))
    say(context,
        fmt::format("log loss {:#.6g}, accuracy {:.4f}{}", metrics->log_loss, metrics->accuracy,
                    metrics->auc ? fmt::format(", AUC {:.4f}", *metrics->auc) : ""));
}

} // namespace

void add_logreg_predict(Command& parent) {
  auto [table, arguments] =
      parent.add_command("predict", "Predict classes and their probabilities", run_predict);
  table.add("model", &arguments->model, "From `talus logreg train`").required();
  table.add("input", &arguments->input, "Samples; delimited text needs no labels").required();
  table.add("labels", &arguments->reading.labels_path, "A file of labels to measure against");
  add_table_output(table, arguments->output);
  add_options(table, arguments->reading, false);
}

} // namespace talus::app
