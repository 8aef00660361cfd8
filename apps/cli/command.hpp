#pragma once

#include <talus/core/option_table.hpp>
#include <talus/runtime/context.hpp>
#include <talus/runtime/runtime.hpp>

#include <list>
#include <memory>

// The command line. Only command.cpp includes CLI11, which takes 20 s to compile.
namespace talus::app {

/// The program, or one of its subcommands.
class Command {
public:
  Command(std::string name, std::string description, RuntimeOptions& runtime)
      : name(std::move(name)), description(std::move(description)), runtime_(runtime) {}

  /// A subcommand that only holds others.
  Command& add_group(const std::string& word, const std::string& summary) {
    return subcommands.emplace_back(word, summary, runtime_);
  }

  /// A subcommand with the options --threads, --bind and --timeout. Returns its table, and the
  /// arguments that `action` will get, for further options to fill in.
  template <class Given>
  auto add_command(const std::string& word, const std::string& summary,
                   void (*action)(const Context&, Given)) {
    const auto arguments = std::make_shared<std::remove_cvref_t<Given>>();
    Command& command = add_group(word, summary);
    command.add_runtime_options();
    command.run = [=](const Context& context) { action(context, *arguments); };
    return std::pair<OptionTable&, decltype(arguments)>(command.options, arguments);
  }

  std::string name;
  std::string description;
  std::list<Command> subcommands;
  OptionTable options;
  std::function<void(const Context&)> run;

private:
  void add_runtime_options();

  RuntimeOptions& runtime_;
};

/// What the command line asks for. One of the first three is set.
struct Invocation {
  const Command* command = nullptr;
  std::string help = {};
  std::string usage_error = {};
  std::vector<std::string> warnings = {};
};

/// Sets the options of the chosen command. It needs neither MPI nor Kokkos. Help and bad usage
/// become invocations too, so that only one rank prints them.
Invocation parse_command_line(int argc, char** argv, Command& program);

/// As in "--test-fraction".
std::string flag_of(std::string name);

} // namespace talus::app
