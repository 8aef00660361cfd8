#include "cli/common_options.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/logreg/model.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace talus::app {
namespace {

struct PredictArguments {
  std::string model;
  std::string input;
  TableOutput output;
  SampleOptions reading;
};

void run_predict(const Context& context, PredictArguments arguments) {
  check_files(context, {arguments.model, arguments.input, arguments.reading.labels_path}, {},
              arguments.output.path);
  const auto model = logreg::Model::load(context, arguments.model);
  arguments.reading.encoding = model.encoding();
  const Dataset data = read_further<Dataset>(context, arguments.input, arguments.reading);
  const logreg::Predictions predictions = model.predict(data);

  // Of two probabilities, the second says all.
  const std::vector<std::string>& classes = model.class_names();
  const std::size_t first = classes.size() == 2 ? 1 : 0;
  std::vector<std::string> columns{"prediction"};
  columns.reserve(1 + classes.size());
  for (std::size_t k = first; k < classes.size(); ++k)
    columns.push_back("p_" + classes[k]);
  TableWriter output(context, arguments.output.path, arguments.output.format(), columns);
  output.append(data.rows(), [&](std::int64_t row, TableWriter::Line& line) {
    std::vector<double> probabilities(classes.size());
    predictions.probabilities(row, probabilities);
    line.text(
        classes[first == 1 ? static_cast<int>(predictions.scores(row) > 0)
                           : std::ranges::max_element(probabilities) - probabilities.begin()]);
    for (const double probability : std::span(probabilities).subspan(first))
      line.number(probability);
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
