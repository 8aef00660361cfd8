#include "cli/outputs.hpp"

#include "cli/command.hpp"

#include <talus/talus.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <map>
#include <thread>

namespace talus::app {

std::string with_flags(std::string_view text) {
  // The options of training know their own flags.
  static const std::map<std::string, std::string> others{
      {"fold_in", "new_users"},
      {"kind", "as"},
      {"labels_path", "train_labels, --test-labels or --labels"},
      {"ndcg_top", "stop_on"},
      {"timeout_seconds", "timeout"}};
  static const auto names = names_of_members<mf::Job, logreg::Job, mlp::Job>(others);
  return spell_options(printable(text), [](const OptionMention& option) {
    const std::string name = names.contains(option.name) ? names.at(option.name) : option.name;
    if (option.value == "false")
      return flag_of("no_" + name);
    return flag_of(name) + (option.value.empty() ? "" : " ") + option.value;
  });
}

void say(const Context& context, const std::string& line) {
  if (context.rank() == 0)
    std::cerr << with_flags(line) + '\n';
}

Observer speaker(const Context& context) {
  return {[context](const Message& message) {
    say(context, name_in(std::array{"", "note: ", "warning: "}, message.level) + message.text);
  }};
}

TableFormat TableOutput::format() const {
  return chosen.value_or(path.ends_with(".jsonl") || path.ends_with(".ndjson")
                             ? TableFormat::json_lines
                             : TableFormat::csv);
}

void add_table_output(OptionTable& table, TableOutput& output) {
  table.add("output", &output.path, "Where to write the results [standard output]");
  table.add("format", &output.chosen, std::array{"csv", "jsonl"},
            "[jsonl for a file of that name; otherwise csv]");
}

void write_now(std::FILE* file, const std::string& name, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file) < text.size() || std::fflush(file) != 0)
    throw Error(fmt::format("{}: cannot write: {}", name, std::strerror(errno)));
}

void print(const Context& context, const std::string& text) {
  write_text(context, "-", printable(text));
}

void abort_job(int status) {
  int size = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > 1) {
    // MPICH's launcher drops the messages that it has not yet read.
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  std::_Exit(status);
}

} // namespace talus::app
