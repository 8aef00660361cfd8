#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/mlp/model.hpp>

namespace talus::app {
namespace {

struct ExportArguments {
  std::string model;
  std::string output;
};

void run_export(const Context& context, const ExportArguments& arguments) {
  check_files(context, {arguments.model}, {arguments.output});
  mlp::Model::load(context, arguments.model).export_onnx(arguments.output);
  say(context, "saved " + arguments.output);
}

} // namespace

void add_mlp_export(Command& parent) {
  auto [table, arguments] = parent.add_command("export", "Write a network as ONNX", run_export);
  table.add("model", &arguments->model, "From `talus mlp train`").required();
  table.add("output", &arguments->output, "Where to write it, with its scaling").required();
}

} // namespace talus::app
