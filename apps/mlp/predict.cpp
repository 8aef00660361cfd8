#include "cli/common_options.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"
#include "mlp/metrics.hpp"

#include <talus/mlp/model.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct PredictArguments {
  std::string model;
  std::string input;
  TableOutput output;
  bool probabilities = false;
  SampleOptions reading;
};

void run_predict(const Context& context, const PredictArguments& arguments) {
  check_files(context, {arguments.model, arguments.input, arguments.reading.labels_path}, {},
              arguments.output.path);
  const auto model = mlp::Model::load(context, arguments.model);

  SampleOptions reading = model.reading(arguments.reading);
  reading.keep_sparse = true;
  const Samples samples = read_further<Samples>(context, arguments.input, reading);
  const auto metrics = model.write_predictions(samples, arguments.output.path,
                                               arguments.output.format(), arguments.probabilities);
  if (metrics)
    say(context,
        fmt::format("loss {:#.6g}{}", metrics->loss,
                    metrics->accuracy ? fmt::format(", accuracy {:.4f}", *metrics->accuracy)
                                      : ", " + fit_text(*metrics)));
}

} // namespace

void add_mlp_predict(Command parent) {
  auto [command, arguments] =
      parent.add_command("predict", "Predict classes or values", run_predict);
  command.add_option("--model", arguments->model, "From `talus mlp train`").required();
  command.add_option("--input", arguments->input, "Samples, with or without labels").required();
  command.add_option("--labels", arguments->reading.labels_path,
                     "A file of labels to measure against");
  add_table_output(command, arguments->output);
  command.add_flag("--probabilities", arguments->probabilities, "Add a column for each class");
  add_sample_options(command, arguments->reading);
}

} // namespace talus::app
