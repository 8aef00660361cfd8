#include "command.hpp"
#include "outputs.hpp"

#include "comm/communicator.hpp"
#include "comm/session.hpp"

#include <talus/core/error.hpp>
#include <talus/runtime/context.hpp>
#include <talus/runtime/runtime.hpp>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <iostream>

namespace talus::app {
namespace {

constexpr int run_failed = 1;
constexpr int bad_usage = 2;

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
void require_decimal_integers(CLI::App& program) {
  const auto decimal = [](std::string text) {
    std::uint64_t value = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || stop != text.data() + text.size())
      throw CLI::ValidationError("expected a whole number, 0 or more, but found '" + text + "'");
    return std::to_string(value);
  };
  for (std::vector<CLI::App*> commands{&program}; !commands.empty();) {
    CLI::App* command = commands.back();
    commands.pop_back();
    for (CLI::Option* option : command->get_options())
      if (option->get_type_name().starts_with("INT") || option->get_type_name().starts_with("UINT"))
        option->transform(decimal);
    std::ranges::copy(command->get_subcommands({}), std::back_inserter(commands));
  }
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

/// Help and bad usage become invocations too, so that only one rank prints them.
Invocation parse(int argc, char** argv) {
  Invocation invocation;
  CLI::App program("Gradient-descent training on clusters", "talus");
  program.get_formatter()->column_width(38);
  program.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  program.set_version_flag("--version", version());
  CLI::App& mf = *program.add_subcommand("mf", "Sparse matrix factorization");
  add_mf_train(mf, invocation);
  add_mf_predict(mf, invocation);
  CLI::App& mlp = *program.add_subcommand("mlp", "Multilayer perceptrons");
  add_mlp_train(mlp, invocation);
  add_mlp_predict(mlp, invocation);
  CLI::App& bench = *program.add_subcommand("bench", "Benchmarks");
  add_bench_mlp(bench, invocation);
  add_bench_allreduce(bench, invocation);
  add_topo(program, invocation);
  add_generate(program, invocation);
  add_inspect(program, invocation);
  require_decimal_integers(program);

  std::string usage_error;
  try {
    program.parse(arguments_of(argc, argv));
    if (invocation.run)
      return invocation;
    usage_error = "a subcommand is needed:";
    for (const CLI::App* command : chosen_command(program).first->get_subcommands({}))
      usage_error += " " + command->get_name();
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    program.exit(request, text);
    return {1, [text = text.str()](const Context& context) {
              if (context.rank() == 0)
                std::cout << text << std::flush;
            }};
  } catch (const CLI::ParseError& error) {
    usage_error = error.what();
  }
  usage_error += fmt::format(" (see `{} --help`)", chosen_command(program).second);
  return {1, [usage_error](const Context&) { throw OptionError(usage_error); }};
}

int run(const Invocation& invocation, const Runtime& runtime) {
  const Context context;
  for (const std::string& note : runtime.notes())
    say(context, "note: " + note);
  try {
    invocation.run(context);
    return 0;
  } catch (const Error& error) {
    if (context.rank() == 0)
      std::cerr << fmt::format("talus: error: {}\n", error.what());
    communicator_of(context).barrier(); // the launcher kills the job when one rank exits
    return dynamic_cast<const OptionError*>(&error) != nullptr ? bad_usage : run_failed;
  } catch (const std::exception& error) {
    const bool memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    std::cerr << fmt::format("talus: error on rank {}: {}\n", context.rank(),
                             memory ? "out of memory; use more nodes" : error.what());
    detail::abort_job(run_failed);
  }
}

} // namespace
} // namespace talus::app

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN); // a file size limit then fails a write, which is reported
  const talus::app::Invocation invocation = talus::app::parse(argc, argv);
  const talus::Runtime runtime(argc, argv,
                               {.threads = invocation.threads, .bind = invocation.bind});
  return talus::app::run(invocation, runtime);
} catch (const std::exception& error) {
  std::cerr << "talus: error: " << error.what() << '\n';
  return talus::app::run_failed;
}
