#include "cli/outputs.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <map>

namespace talus::app {

std::string with_flags(std::string_view text) {
  // Any other flag is the option's name, with dashes.
  static const std::map<std::string, std::string> flags{
      {"dropped_columns", "drop"},
      {"every", "test-every"},
      {"fold_in", "new-users"},
      {"fraction", "test-fraction"},
      {"kind", "as"},
      {"label_column", "label"},
      {"labels_path", "train-labels, --test-labels or --labels"},
      {"method", "preset"},
      {"ndcg_top", "stop-on"},
      {"numeric_columns", "numeric"},
      {"repeats", "duplicates"},
      {"shuffle_blocks", "wor-blocks"},
      {"shuffle_entries", "wor-points"},
      {"timeout_seconds", "timeout"},
      {"weight_column", "weights"}};
  return spell_options(printable(text), [](const OptionMention& option) {
    std::string flag = flags.contains(option.name) ? flags.at(option.name) : option.name;
    std::ranges::replace(flag, '_', '-');
    if (option.value == "false")
      return "--no-" + flag;
    return fmt::format("--{}{}{}", flag, option.value.empty() ? "" : " ", option.value);
  });
}

void say(const Context& context, const std::string& line) {
  if (context.rank() == 0)
    std::cerr << with_flags(line) + '\n';
}

void say_notes(const Context& context, const std::vector<std::string>& notes) {
  for (const std::string& note : notes)
    say(context, "note: " + note);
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
  if (size > 1)
    MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

} // namespace talus::app
