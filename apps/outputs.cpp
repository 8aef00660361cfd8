#include "outputs.hpp"

#include "comm/communicator.hpp"
#include "io/file.hpp"

#include <talus/core/error.hpp>
#include <talus/runtime/context.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

namespace talus::app {

void say(const Context& context, const std::string& line) {
  if (context.rank() == 0)
    std::cerr << line + '\n';
}

void print(const Context& context, const std::string& text) {
  communicator_of(context).on_root([&] { detail::Descriptor::standard_output().write(text); });
}

void check_run_files(const Context& context, std::vector<std::string> inputs,
                     std::vector<std::string> files, const std::string& text_output) {
  std::erase(inputs, "");
  std::erase(files, "");
  const detail::Communicator& comm = communicator_of(context);
  comm.on_root([&] {
    std::vector<std::string> outputs = files;
    outputs.push_back(text_output);
    std::vector<std::string> taken = inputs;
    for (const std::string& output : outputs) {
      if (std::ranges::any_of(taken,
                              [&](const auto& other) { return detail::same_file(output, other); }))
        throw OptionError(
            fmt::format("{}: this output would overwrite another file of the same run", output));
      taken.push_back(output);
    }
    if (!text_output.empty() && !detail::is_stream(text_output))
      detail::require_replaceable(text_output);
  });
  comm.agree([&] { // every rank reads, and writes, its own part of these
    for (const std::string& input : inputs)
      detail::open_input(input);
    for (const std::string& file : files)
      detail::require_replaceable(file);
  });
}

} // namespace talus::app
