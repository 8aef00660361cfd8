#include "command.hpp"

#include <CLI/CLI.hpp>

namespace talus::app {

CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& description,
                      Invocation& invocation, std::function<void(const Context&)> run) {
  CLI::App& command = *parent.add_subcommand(name, description);
  command
      .add_option("-t,--threads,--num-threads", invocation.threads,
                  "Threads of each rank [its share of the cores]")
      ->check(CLI::Range(1, 4096).description(""));
  command.callback([&invocation, run = std::move(run)] { invocation.run = run; });
  return command;
}

void add_read_options(CLI::App& command, ReadOptions& options) {
  const std::string group = "Delimited text";
  const auto set_delimiter = [&](const std::string& text) {
    options.delimiter = text == "space" ? " " : text;
    if (text == "tab" || text == "\\t")
      options.delimiter = "\t";
  };
  command
      .add_option_function<std::string>("--delimiter", set_delimiter,
                                        "Between fields: any text, 'tab' or 'space' [detected]")
      ->group(group);
  command
      .add_option_function<bool>(
          "--header", [&](bool value) { options.header = value; },
          "Whether the first line names the columns [detected]")
      ->group(group);
  command
      .add_option("--columns", options.columns,
                  "Row id, column id and value, by name or number [1,2,3]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group(group);
}

} // namespace talus::app
