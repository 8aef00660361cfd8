#include "outputs.hpp"

#include "comm/communicator.hpp"
#include "io/file.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

#include <iostream>

namespace talus::app {

void say(const Context& context, const std::string& line) {
  if (context.rank() == 0)
    std::cerr << line + '\n';
}

void print(const Context& context, const std::string& text) {
  communicator_of(context).on_root([&] { detail::Descriptor::standard_output().write(text); });
}

void require_distinct(const Context& context, std::vector<std::string> inputs,
                      const std::vector<std::string>& outputs) {
  communicator_of(context).on_root([&] {
    for (const std::string& output : outputs) {
      for (const std::string& other : inputs)
        if (detail::same_file(output, other))
          throw OptionError(
              fmt::format("{}: this output would overwrite another file of the same run", output));
      inputs.push_back(output);
    }
  });
}

void require_writable(const Context& context, const std::string& path) {
  communicator_of(context).agree([&] {
    if (!path.empty())
      detail::require_replaceable(path); // every rank writes its part
  });
}

} // namespace talus::app
