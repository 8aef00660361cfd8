#include "cli/common_options.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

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

void write_outputs(const Context& context, const PredictArguments& arguments,
                   const std::vector<std::string>& classes, const HostMatrix<float>& outputs) {
  std::vector<std::string> columns{"prediction"};
  if (arguments.probabilities)
    for (const std::string& name : classes)
      columns.push_back("p_" + name);
  for (std::size_t k = 1; classes.empty() && k < outputs.extent(1); ++k)
    columns.push_back(fmt::format("prediction_{}", k + 1));

  TableWriter output(context, arguments.output.path, arguments.output.format(), columns);
  output.append(static_cast<std::int64_t>(outputs.extent(0)),
                [&](std::int64_t i, TableWriter::Line& line) {
                  const std::span<const float> row(&outputs(i, 0), outputs.extent(1));
                  if (!classes.empty())
                    line.text(classes[std::ranges::max_element(row) - row.begin()]);
                  if (classes.empty() || arguments.probabilities)
                    for (const float value : row)
                      line.number(value);
                });
  output.commit();
}

void run_predict(const Context& context, const PredictArguments& arguments) {
  check_files(context, {arguments.model, arguments.input, arguments.reading.labels_path}, {},
              arguments.output.path);
  const auto model = mlp::Model::load(context, arguments.model);

  const Samples samples = read_further(context, arguments.input, model.reading(arguments.reading));
  say_notes(context, samples.notes);
  const auto [outputs, metrics] = model.predict(samples);
  write_outputs(context, arguments, model.classes(), outputs);
  if (metrics)
    say(context,
        fmt::format("loss {:#.6g}{}", metrics->loss,
                    metrics->accuracy ? fmt::format(", accuracy {:.4f}", *metrics->accuracy) : ""));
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
