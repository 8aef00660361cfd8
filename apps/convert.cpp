#include "common_options.hpp"
#include "dataset_input.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"

#include <fmt/core.h>

namespace talus::app {
namespace {

struct Arguments {
  DatasetArguments data;
  std::string output;
  int parts = 1;
};

void run(const Context& context, const Arguments& arguments) {
  const Datasets sets = read_datasets(context, arguments.data);
  write_partitions(context, arguments.output, arguments.parts, sets.train, sets.test);
  say(context, fmt::format("wrote {}", arguments.output));
}

} // namespace

void add_convert(Command parent) {
  auto [command, arguments] =
      parent.add_command("convert", "Write samples of two classes as a folder of partitions", run);
  add_dataset_files(command, arguments->data).required();
  command.add_option("--output", arguments->output, "A new folder").required();
  command.add_option("--parts", arguments->parts, "How many files to cut the samples into [1]");
  add_encoding_options(command, arguments->data.reading);
}

} // namespace talus::app
