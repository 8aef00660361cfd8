#include "cli/command.hpp"

#include "cli/outputs.hpp"

#include <talus/core/error.hpp>
#include <talus/core/names.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace talus::app {
namespace {

using Kind = Option::Kind;

/// The arguments in the order that CLI11 takes them, with dashes for underscores in option names.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  for (std::string& argument : arguments)
    if (argument.starts_with("--"))
      std::replace(argument.begin(), std::ranges::find(argument, '='), '_', '-');
  std::ranges::reverse(arguments);
  return arguments;
}

std::string form_of(const Option& option) {
  constexpr std::array forms{"",     "BOOLEAN", "INT",     "FLOAT",      "",
                             "TEXT", "TEXT",    "N,N,...", "COLUMN,...", "TEXT"};
  if (option.kind == Kind::choice)
    return fmt::format("{{{}}}", fmt::join(option.choices, ","));
  return option.form.empty() ? name_in(forms, option.kind) : option.form;
}

/// CLI11 only collects the words, which the option reads itself.
void declare(CLI::App& app, const Option& option) {
  std::string flags = flag_of(option.name) + (option.aliases.empty() ? "" : "," + option.aliases);
  if (option.kind == Kind::flag && option.usual != "false")
    flags += ",!" + flag_of("no_" + option.name);
  const std::string help = with_flags(option.help);
  CLI::Option* added =
      option.kind == Kind::flag
          ? app.add_flag(flags, help)
          : app.add_option(flags, CLI::callback_t(), help)->type_name(form_of(option));
  added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->required(option.is_required)
      ->group(option.heading.empty() ? "Options" : option.heading);
  if (option.kind == Kind::list)
    added->delimiter(',');
  if (option.kind == Kind::paths && added->get_positional())
    added->expected(-1)->allow_extra_args();
}

// NOLINTNEXTLINE(misc-no-recursion): groups hold commands
void declare(CLI::App& app, Command& command) {
  for (const Option& option : command.options)
    if (option.audience != Audience::none)
      declare(app, option);
  for (Command& subcommand : command.subcommands)
    declare(*app.add_subcommand(subcommand.name, subcommand.description), subcommand);
}

/// A second file or column would be lost without a word, so it is refused. Scripts override a
/// setting, or where results go, by giving it again. There the last one counts, with a warning.
void take_words(Option& option, Option::Words words, Invocation& invocation) {
  if (option.kind < Kind::list &&
      std::ranges::adjacent_find(words, std::not_equal_to()) != words.end()) {
    const std::string given = fmt::format("{} is given more than once ({})", flag_of(option.name),
                                          fmt::join(words, ", "));
    const bool is_result = option.name == "checkpoint" || option.name == "log" ||
                           option.name == "model" || option.name.ends_with("output");
    if ((option.kind == Kind::text || option.kind == Kind::path) && !is_result)
      throw OptionError(given + ", but takes one value");
    invocation.warnings.push_back(given + "; the last one counts");
  }
  option.set(option.kind < Kind::list ? Option::Words{words.back()} : words);
}

/// The innermost subcommand that was named, and the words that lead to it.
std::tuple<const CLI::App*, Command*, std::string> chosen_command(const CLI::App* app,
                                                                  Command* command) {
  std::string words = command->name;
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    command = &*std::ranges::find(command->subcommands, app->get_name(), &Command::name);
    words += " " + command->name;
  }
  return {app, command, words};
}

} // namespace

std::string flag_of(std::string name) {
  std::ranges::replace(name, '_', '-');
  return "--" + name;
}

void Command::add_runtime_options() {
  options.add("threads", &runtime_.threads, "Threads of each rank [its share of the cores]")
      .also("-t,--num-threads")
      .within(1, 4096);
  options.add("bind", &runtime_.bind, "Pin threads, and keep memory near them [1]");
  options.add("timeout", &runtime_.timeout_seconds, "Seconds to wait for a silent rank")
      .within(0, INFINITY)
      .positive();
}

Invocation parse_command_line(int argc, char** argv, Command& program) {
  CLI::App app(program.description, program.name);
  app.get_formatter()->column_width(38);
  app.set_version_flag("--version", version());
  declare(app, program);

  std::string usage_error;
  try {
    app.parse(arguments_of(argc, argv));
    const auto [chosen, command, words] = chosen_command(&app, &program);
    Invocation invocation{command};
    for (Option& option : command->options)
      if (const CLI::Option* found = chosen->get_option_no_throw(flag_of(option.name));
          found != nullptr && !found->empty())
        take_words(option, found->results(), invocation);
    command->options.check();
    if (command->run)
      return invocation;
    usage_error = "a subcommand is needed:";
    for (const Command& subcommand : command->subcommands)
      usage_error += " " + subcommand.name;
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    return {.help = text.str()};
  } catch (const CLI::ParseError& error) {
    usage_error = error.what();
  } catch (const OptionError& error) {
    return {.usage_error = error.what()};
  }
  return {.usage_error = fmt::format("{} (see `{} --help`)", usage_error,
                                     std::get<std::string>(chosen_command(&app, &program)))};
}

} // namespace talus::app
