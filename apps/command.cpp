#include "command.hpp"

#include "io/fields.hpp"

#include <talus/collectives/ring.hpp>
#include <talus/io/samples.hpp>

#include <CLI/CLI.hpp>

namespace talus::app {
namespace {

void add_text_options(CLI::App& command, std::string& delimiter, std::optional<bool>& header) {
  const auto set_delimiter = [&](const std::string& text) {
    delimiter = text == "space" ? " " : text;
    if (text == "tab" || text == "\\t")
      delimiter = "\t";
  };
  command.option_defaults()->group("Delimited text");
  command.add_option_function<std::string>("--delimiter", set_delimiter,
                                           "Between fields: any text, 'tab' or 'space' [detected]");
  command.add_option_function<bool>(
      "--header", [&](bool value) { header = value; },
      "Whether the first line names the columns [detected]");
}

} // namespace

CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& description,
                      Invocation& invocation, std::function<void(const Context&)> run) {
  CLI::App& command = *parent.add_subcommand(name, description);
  command
      .add_option("-t,--threads,--num-threads", invocation.threads,
                  "Threads of each rank [its share of the cores]")
      ->check(CLI::Range(1, 4096).description(""));
  command.add_option("--bind", invocation.bind, "Pin threads, and keep memory near them [1]");
  command.callback([&invocation, run = std::move(run)] { invocation.run = run; });
  return command;
}

void add_read_options(CLI::App& command, ReadOptions& options) {
  add_text_options(command, options.delimiter, options.header);
  command
      .add_option("--columns", options.columns,
                  "Row id, column id and value, by name or number [1,2,3]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_sample_options(CLI::App& command, SampleOptions& options) {
  add_text_options(command, options.delimiter, options.header);
  command.add_option("--label", options.label_column,
                     "Its column, by name or number [label, target, class, or the last]");
}

void add_ring_options(CLI::App& command, RingOptions& options) {
  command.option_defaults()->group("Collectives");
  command.add_option("--timeout", options.timeout_seconds,
                     "Seconds to wait for a silent rank [600]");
  command.add_option("--shared-bytes", options.shared_bytes,
                     "The most shared memory for a rank [what is free]");
  command.add_option("--ranks-per-node", options.ranks_per_node,
                     "Pretend that nodes are this small");
  command.add_option_function<double>(
      "--link-latency", [&](double ms) { options.link_latency_seconds = ms / 1e3; },
      "Milliseconds to add to every hop of the ring");
}

void add_choice(CLI::App& command, const std::string& name, const std::vector<std::string>& words,
                const std::string& description, const std::function<void(std::size_t)>& choose) {
  const auto take = [=](const std::string& word) {
    choose(std::ranges::find(words, word) - words.begin());
  };
  command.add_option_function<std::string>(name, take, description)
      ->check(CLI::IsMember(words))
      ->type_name("");
}

void add_widths(CLI::App& command, const std::string& name, std::vector<int>& widths,
                const std::string& description) {
  const auto take = [&widths, name](const std::string& text) {
    widths.clear();
    if (text.empty() || text == "none")
      return;
    for (const std::string& field : CLI::detail::split(text, ',')) {
      const std::int64_t width = detail::to_integer(field).value_or(0);
      if (width < 1 || width > std::numeric_limits<int>::max())
        throw CLI::ValidationError(name, "expected widths like 256,128, but found '" + text + "'");
      widths.push_back(static_cast<int>(width));
    }
  };
  command.add_option_function<std::string>(name, take, description)->type_name("N,N,...");
}

} // namespace talus::app
