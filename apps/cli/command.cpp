#include "cli/command.hpp"

#include <talus/runtime/runtime.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace talus::app {
namespace {

/// The arguments in the order that CLI11 takes them, with dashes for underscores in option names.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  for (std::string& argument : arguments)
    if (argument.starts_with("--"))
      std::replace(argument.begin(), std::ranges::find(argument, '='), '_', '-');
  std::ranges::reverse(arguments);
  return arguments;
}

/// CLI11 would read 010 as octal, wrap -1 round, and clamp what is too large.
std::string as_decimal(const std::string& text) {
  const auto value = parse_number<std::uint64_t>(text);
  if (!value)
    throw CLI::ValidationError("expected a whole number, 0 or more, but found '" + text + "'");
  return std::to_string(*value);
}

/// The innermost subcommand that was named, and the words that lead to it.
std::pair<const CLI::App*, std::string> chosen_command(const CLI::App& program) {
  const CLI::App* command = &program;
  std::string words = program.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  return {command, words};
}

/// A second file or column would be lost without a word, so it is refused. Scripts override a
/// setting by giving it again, so there the last one counts, with a warning.
void check_repeats(const CLI::App& command, Invocation& invocation) {
  for (const CLI::Option* option : command.get_options()) {
    const std::vector<std::string>& values = option->results();
    if (option->get_multi_option_policy() != CLI::MultiOptionPolicy::TakeLast ||
        std::ranges::adjacent_find(values, std::not_equal_to()) == values.end())
      continue;
    const std::string given = fmt::format("{} is given more than once ({})", option->get_name(),
                                          CLI::detail::join(values, ", "));
    if (std::ranges::count(invocation.single_options, option) > 0)
      throw CLI::ValidationError(given + ", but takes one value");
    invocation.warnings.push_back(given + "; the last one counts");
  }
}

} // namespace

OptionNames names_of(const GivenOptions& given) {
  OptionNames names;
  for (const auto& [flag, value] : given) {
    std::string name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
    std::ranges::replace(name, '-', '_');
    names.insert(name.starts_with("no_") ? name.substr(3) : name);
  }
  return names;
}

Option Option::required() const {
  return Option(option_->required());
}

Option Option::needs(Option other) const {
  return Option(option_->needs(other.option_));
}

Option Option::excludes(Option other) const {
  return Option(option_->excludes(other.option_));
}

Option Option::within(int low, int high) const {
  return Option(option_->check(CLI::Range(low, high).description("")));
}

Command Command::add_group(const std::string& name, const std::string& description) {
  return {*app_->add_subcommand(name, description), *invocation_};
}

Command Command::add_command(const std::string& name, const std::string& description,
                             std::function<void(const Context&)> run) {
  Command command = add_group(name, description);
  command
      .add_option("-t,--threads,--num-threads", invocation_->threads,
                  "Threads of each rank [its share of the cores]")
      .within(1, 4096);
  command.add_option("--bind", invocation_->bind, "Pin threads, and keep memory near them [1]");
  command.add_option("--timeout", invocation_->timeout_seconds,
                     "Seconds to wait for a silent rank [600]");
  command.app_->callback(
      [invocation = invocation_, run = std::move(run)] { invocation->run = run; });
  return command;
}

void Command::add_heading(const std::string& heading) {
  app_->option_defaults()->group(heading);
}

template <class T>
Option Command::add_option_function(const std::string& name,
                                    const std::function<void(const T&)>& take,
                                    const std::string& description) {
  CLI::Option* option = app_->add_option_function<T>(name, take, description);
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>)
    option->transform(as_decimal);
  // Batch scripts, the released ones too, let their callers override where results go.
  const bool is_result =
      name == "--checkpoint" || name == "--log" || name == "--model" || name.ends_with("--output");
  if (std::is_same_v<T, std::string> && !is_result)
    invocation_->single_options.push_back(option);
  return Option(option);
}

template <class T>
using Take = const std::function<void(const T&)>&;
using Text = const std::string&;
template Option Command::add_option_function(Text, Take<std::string>, Text);
template Option Command::add_option_function(Text, Take<bool>, Text);
template Option Command::add_option_function(Text, Take<double>, Text);
template Option Command::add_option_function(Text, Take<int>, Text);
template Option Command::add_option_function(Text, Take<std::int64_t>, Text);
template Option Command::add_option_function(Text, Take<std::uint64_t>, Text);

Option Command::add_flag(const std::string& name, bool& value, const std::string& description) {
  return Option(app_->add_flag(name, value, description));
}

Option Command::add_switch(const std::string& on, const std::string& off,
                           const std::string& description, const std::function<void(bool)>& take) {
  return Option(app_->add_flag_function(
      on + ",!" + off, [take](std::int64_t count) { take(count > 0); }, description));
}

Option Command::add_list(const std::string& name, const std::string& form,
                         const std::string& description,
                         const std::function<bool(const std::vector<std::string>&)>& take) {
  const auto checked = [=](const std::vector<std::string>& items) {
    if (!take(items))
      throw CLI::ValidationError(
          name, fmt::format("expected {}, but found '{}'", form, CLI::detail::join(items)));
  };
  return Option(app_->add_option_function<std::vector<std::string>>(name, checked, description)
                    ->delimiter(',')
                    ->allow_extra_args(false)
                    ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                    ->type_name(form));
}

Option Command::add_repeatable(const std::string& name, const std::string& description,
                               const std::function<void(const std::vector<std::string>&)>& take) {
  return Option(app_->add_option_function<std::vector<std::string>>(name, take, description)
                    ->allow_extra_args(false)
                    ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                    ->type_name("TEXT"));
}

Option Command::add_paths(const std::string& name, std::string& first,
                          std::vector<std::string>& more, const std::string& description) {
  return add_repeatable(name, description + "; may be repeated",
                        [&](const std::vector<std::string>& paths) {
                          first = paths.front();
                          more.assign(paths.begin() + 1, paths.end());
                        });
}

Option Command::add_arguments(const std::string& name, std::vector<std::string>& values,
                              const std::string& description) {
  return Option(app_->add_option(name, values, description)
                    ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
}

Option Command::add_choice(const std::string& name, const std::vector<std::string>& words,
                           const std::string& description,
                           const std::function<void(std::size_t)>& choose) {
  const auto take = [=](const std::string& word) {
    choose(std::ranges::find(words, word) - words.begin());
  };
  return Option(app_->add_option_function<std::string>(name, take, description)
                    ->check(CLI::IsMember(words))
                    ->type_name(""));
}

Option Command::add_widths(const std::string& name, std::vector<int>& widths,
                           const std::string& description) {
  const auto take = [&widths, name](const std::string& text) {
    widths.clear();
    if (text.empty() || text == "none")
      return;
    for (const std::string& field : CLI::detail::split(text, ',')) {
      const int width = parse_number<int>(field).value_or(0);
      if (width < 1)
        throw CLI::ValidationError(name, "expected widths like 256,128, but found '" + text + "'");
      widths.push_back(width);
    }
  };
  return Option(
      app_->add_option_function<std::string>(name, take, description)->type_name("N,N,..."));
}

Invocation parse_command_line(int argc, char** argv, const std::function<void(Command)>& declare) {
  Invocation invocation;
  CLI::App program("Gradient-descent training on clusters", "talus");
  program.get_formatter()->column_width(38);
  program.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  program.set_version_flag("--version", version());
  declare(Command(program, invocation));

  std::string usage_error;
  try {
    program.parse(arguments_of(argc, argv));
    check_repeats(*chosen_command(program).first, invocation);
    for (const CLI::Option* option : chosen_command(program).first->get_options())
      for (const std::string& value : option->results())
        invocation.given->emplace_back(option->get_name(),
                                       option->get_expected_max() == 0 ? "" : value);
    for (double* seconds : invocation.own_timeouts)
      *seconds = invocation.timeout_seconds;
    if (invocation.run)
      return invocation;
    usage_error = "a subcommand is needed:";
    for (const CLI::App* command : chosen_command(program).first->get_subcommands({}))
      usage_error += " " + command->get_name();
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    program.exit(request, text);
    return {.help = text.str()};
  } catch (const CLI::ParseError& error) {
    usage_error = error.what();
  }
  usage_error += fmt::format(" (see `{} --help`)", chosen_command(program).second);
  return {.usage_error = usage_error};
}

} // namespace talus::app
