#include "common_options.hpp"
#include "dataset_input.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"

#include "io/fields.hpp"
#include "io/text_output.hpp"

#include <talus/logreg/model.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::app {
namespace {

struct Arguments {
  std::string model;
  std::string input;
  std::string output = "-";
  DatasetOptions reading;
};

void run(const Context& context, Arguments arguments) {
  std::vector<std::string> inputs = files_at(arguments.input);
  inputs.push_back(arguments.model);
  check_run_files(context, inputs, {}, arguments.output);
  const auto model = logreg::Model::load(context, arguments.model);
  arguments.reading.encoding = model.encoding();
  const logreg::Predictions predictions =
      model.predict(read_further_dataset(context, arguments.input, arguments.reading));

  std::string header = "prediction,";
  detail::append_csv_field(header, "p_" + model.classes()[1]);
  detail::TextOutput output(communicator_of(context), arguments.output);
  output.append(header + '\n');
  output.append_items(
      static_cast<std::int64_t>(predictions.scores.size()), [&](std::int64_t i, std::string& text) {
        const double score = predictions.scores(i);
        detail::append_csv_field(text, model.classes().at(score > 0 ? 1 : 0));
        fmt::format_to(std::back_inserter(text), ",{}\n", 1 / (1 + std::exp(-score)));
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
      parent.add_command("predict", "Predict classes and their probabilities", run);
  command.add_option("--model", arguments->model, "From `talus logreg train`").required();
  command.add_option("--input", arguments->input, "Samples; delimited text needs no labels")
      .required();
  command.add_option("--output", arguments->output, "CSV, in the input's order [standard output]");
  add_dataset_options(command, arguments->reading);
}

} // namespace talus::app
