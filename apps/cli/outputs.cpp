#include "cli/outputs.hpp"

#include "comm/communicator.hpp"
#include "io/bytes/output_file.hpp"
#include "io/bytes/paths.hpp"
#include "io/text/text_stream.hpp"

#include <talus/core/error.hpp>
#include <talus/runtime/context.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>

namespace talus::app {

namespace {

/// `path`, or the data in it.
std::vector<std::string> files_at(const std::string& path) {
  if (!io::is_folder(path))
    return {io::spelled_as_input(path)};
  std::vector<std::string> files;
  const bool partitions = io::is_present(path + "/label.dat");
  for (const std::filesystem::path& file : io::list_folder(path))
    if (partitions ? file.extension() == ".dat" || file.extension() == ".npz"
                   : io::is_part_file(file))
      files.push_back(file);
  return files;
}

void require_distinct(const std::vector<std::string>& inputs,
                      const std::vector<std::string>& outputs) {
  std::vector<std::string> taken;
  for (const std::string& input : inputs) {
    if (io::is_stream(input) && std::ranges::count(inputs, input) > 1)
      throw OptionError(fmt::format("{}: a pipe can be read only once", input));
    std::ranges::move(files_at(input), std::back_inserter(taken));
  }
  for (const std::string& output : outputs) {
    const std::string path = io::spelled_as_output(output);
    io::refresh(path);
    for (const std::string& other : taken)
      if (io::same_file(path, other))
        throw OptionError(fmt::format(
            "{}: this output would overwrite another file of the same run, {}", path, other));
    taken.push_back(path);
  }
}

} // namespace

std::string with_flags(std::string_view text) {
  // Any other flag is the option's name, with dashes.
  static const std::map<std::string, std::string> flags{
      {"dropped_columns", "drop"},
      {"every", "test-every"},
      {"fold_in", "new-users"},
      {"fraction", "test-fraction"},
      {"kind", "as"},
      {"label_column", "label"},
      {"labels_path", "train-labels or --test-labels"},
      {"method", "preset"},
      {"numeric_columns", "numeric"},
      {"repeats", "duplicates"},
      {"shuffle_blocks", "wor-blocks"},
      {"shuffle_entries", "wor-points"}};
  return spell_options(text, [](const OptionMention& option) {
    std::string flag = flags.contains(option.name) ? flags.at(option.name) : option.name;
    std::ranges::replace(flag, '_', '-');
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

void print(const Context& context, const std::string& text) {
  communicator_of(context).on_root([&] { io::Descriptor::standard_output().write(text); });
}

void check_run_files(const Context& context, std::vector<std::string> inputs,
                     std::vector<std::string> files, const std::string& text_output) {
  std::erase(inputs, "");
  std::erase(files, "");
  communicator_of(context).on_root([&] {
    std::vector<std::string> outputs = files;
    outputs.push_back(text_output);
    require_distinct(inputs, outputs);
    for (const std::string& input : inputs)
      if (!io::is_stream(input) && !io::is_folder(input))
        io::open_input(input);
    if (!text_output.empty() && !io::is_stream(text_output))
      io::require_replaceable(text_output);
    for (const std::string& file : files)
      io::require_replaceable(file);
  });
}

} // namespace talus::app
