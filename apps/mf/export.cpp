#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/mf/export.hpp>

namespace talus::app {
namespace {

struct ExportArguments {
  std::string model;
  std::string folder;
  mf::ArrayFormat format = mf::ArrayFormat::npy;
};

void run_export(const Context& context, const ExportArguments& arguments) {
  speaker(context).note_each(mf::export_factors(mf::Model::load(context, arguments.model, false),
                                                arguments.folder, arguments.format,
                                                {arguments.model}));
  say(context, "wrote " + arguments.folder);
}

} // namespace

void add_mf_export(Command& parent) {
  auto [table, arguments] =
      parent.add_command("export", "Write the factors for NumPy, or as Matrix Market", run_export);
  table.add("model", &arguments->model, "From `talus mf train`").required();
  table.add("output", &arguments->folder, "A folder").required();
  table.add("format", &arguments->format, std::array{"npy", "mtx"}, "[npy]");
}

} // namespace talus::app
