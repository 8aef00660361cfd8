#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/mlp/trainer.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct PredictArguments {
  std::string model;
  std::string input;
  TableOutput output;
  bool probabilities = false;
  bool jacobian = false;
  SampleOptions reading;
};

void run_predict(const Context& context, const PredictArguments& arguments) {
  check_files(context, {arguments.model, arguments.input, arguments.reading.labels_path}, {},
              arguments.output.path);
  const auto model = mlp::Model::load(context, arguments.model);

  SampleOptions reading = model.reading(arguments.reading);
  reading.keep_sparse = true;
  const Samples samples =
      read_later_input<Samples>(context, arguments.input, reading, speaker(context));
  const auto metrics =
      model.write_predictions(samples, arguments.output.path, arguments.output.format(),
                              arguments.probabilities, arguments.jacobian);
  if (const auto note = model.range_note(samples))
    speaker(context).note(*note);
  if (metrics)
    say(context,
        fmt::format("loss {:#.6g}{}", metrics->loss,
                    metrics->accuracy ? fmt::format(", accuracy {:.4f}", *metrics->accuracy)
                                      : ", " + fit_text(*metrics)));
}

} // namespace

void add_mlp_predict(Command& parent) {
  auto [table, arguments] = parent.add_command("predict", "Predict classes or values", run_predict);
  table.add("model", &arguments->model, "From `talus mlp train`, or an ONNX file").required();
  table.add("input", &arguments->input, "Samples, with or without labels").required();
  table.add("labels", &arguments->reading.labels_path, "A file of labels to measure against");
  add_table_output(table, arguments->output);
  table.add("probabilities", &arguments->probabilities, "Add a column for each class")
      .as(Option::Kind::flag);
  table.add("jacobian", &arguments->jacobian, "Add the derivative of each output by each feature")
      .as(Option::Kind::flag);
  add_options(table, arguments->reading, false);
}

} // namespace talus::app
