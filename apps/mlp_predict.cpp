#include "common_options.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"

#include "io/fields.hpp"
#include "io/text_output.hpp"

#include <talus/mlp/model.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::app {
namespace {

struct Arguments {
  std::string model;
  std::string input;
  std::string output = "-";
  bool probabilities = false;
  SampleOptions reading;
};

void write_csv(const Context& context, const Arguments& arguments,
               const std::vector<std::string>& classes, const HostMatrix<float>& outputs) {
  std::string header = "prediction";
  if (arguments.probabilities)
    for (const std::string& name : classes)
      detail::append_csv_field(header += ',', "p_" + name);
  for (std::size_t k = 1; classes.empty() && k < outputs.extent(1); ++k)
    header += fmt::format(",prediction_{}", k + 1);

  detail::TextOutput output(communicator_of(context), arguments.output);
  output.append(header + '\n');
  output.append_items(
      static_cast<std::int64_t>(outputs.extent(0)), [&](std::int64_t i, std::string& text) {
        const std::span<const float> row(&outputs(i, 0), outputs.extent(1));
        if (!classes.empty())
          detail::append_csv_field(text, classes[std::ranges::max_element(row) - row.begin()]);
        if (classes.empty() || arguments.probabilities)
          text += fmt::format("{}{}", classes.empty() ? "" : ",", fmt::join(row, ","));
        text += '\n';
      });
  output.commit();
}

void run(const Context& context, Arguments arguments) {
  check_run_files(context, {arguments.model, arguments.input, arguments.reading.labels_path}, {},
                  arguments.output);
  const auto model = mlp::Model::load(context, arguments.model);

  if (arguments.reading.label_column.empty())
    arguments.reading.label_column = model.label_column();
  arguments.reading.unlabelled_columns = model.widths().front();
  const auto [outputs, metrics] =
      model.predict(read_samples(context, arguments.input, arguments.reading));
  write_csv(context, arguments, model.classes(), outputs);
  if (metrics)
    say(context,
        fmt::format("loss {:#.6g}{}", metrics->loss,
                    metrics->accuracy ? fmt::format(", accuracy {:.4f}", *metrics->accuracy) : ""));
}

} // namespace

void add_mlp_predict(Command parent) {
  auto [command, arguments] = parent.add_command("predict", "Predict classes or values", run);
  command.add_option("--model", arguments->model, "From `talus mlp train`").required();
  command.add_option("--input", arguments->input, "Samples, with or without labels").required();
  command.add_option("--labels", arguments->reading.labels_path,
                     "A file of labels to measure against");
  command.add_option("--output", arguments->output, "CSV, in the input's order [standard output]");
  command.add_flag("--probabilities", arguments->probabilities, "Add a column for each class");
  add_sample_options(command, arguments->reading);
}

} // namespace talus::app
