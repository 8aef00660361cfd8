#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/logreg/model.hpp>

namespace talus::app {
namespace {

struct WeightsArguments {
  std::string model;
  TableOutput output;
};

void run_weights(const Context& context, const WeightsArguments& arguments) {
  check_files(context, {arguments.model}, {}, arguments.output.path);
  logreg::Model::load(context, arguments.model)
      .write_weights(arguments.output.path, arguments.output.format());
}

} // namespace

void add_logreg_weights(Command& parent) {
  auto [table, arguments] =
      parent.add_command("weights", "List a model's weights by feature name", run_weights);
  table.add("model", &arguments->model, "From `talus logreg train`").required();
  add_table_output(table, arguments->output);
}

} // namespace talus::app
