#pragma once

#include <talus/train/given.hpp>

#include <charconv>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI { // NOLINT(readability-identifier-naming): CLI11's name
class App;
class Option;
} // namespace CLI

namespace talus {
class Context;
}

// The command line. Only command.cpp includes CLI11, which takes 20 s to compile.
namespace talus::app {

/// The long name and the value of each option on the command line, in the order of the help.
using GivenOptions = std::vector<std::pair<std::string, std::string>>;

/// Their names, as `Options::given` has them.
OptionNames names_of(const GivenOptions& given);

/// What the command line asks for. Parsing fills it in before MPI and Kokkos start.
struct Invocation {
  int threads = 0;
  bool bind = true;
  double timeout_seconds = 600;
  std::vector<double*> own_timeouts = {}; ///< of the library's options, which get the same value
  std::vector<const CLI::Option*> single_options = {}; ///< that may not be repeated; for parsing
  std::vector<std::string> warnings = {};
  std::shared_ptr<GivenOptions> given = std::make_shared<GivenOptions>();
  // One of these three is set.
  std::function<void(const Context&)> run = {};
  std::string help = {};
  std::string usage_error = {};
};

/// Nothing unless all of `text` is one decimal number that fits a T. It may have a plus sign.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

class Option {
public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required() const;
  Option needs(Option other) const;
  Option excludes(Option other) const;
  Option within(int low, int high) const;

private:
  CLI::Option* option_;
};

/// Refers to the program or to one of its subcommands. Options take effect in the order in which
/// they were added, whatever their order on the command line.
class Command {
public:
  Command(CLI::App& app, Invocation& invocation) : app_(&app), invocation_(&invocation) {}

  /// A subcommand that only holds others.
  Command add_group(const std::string& name, const std::string& description);

  /// A subcommand with the options --threads, --bind and --timeout. If it is chosen, `run` becomes
  /// the invocation.
  Command add_command(const std::string& name, const std::string& description,
                      std::function<void(const Context&)> run);

  /// The same, and the arguments that `run` will get, for the options to fill in.
  template <class Given>
  auto add_command(const std::string& name, const std::string& description,
                   void (*run)(const Context&, Given)) {
    const auto arguments = std::make_shared<std::remove_cvref_t<Given>>();
    return std::pair(
        add_command(name, description, [=](const Context& context) { run(context, *arguments); }),
        arguments);
  }

  /// Makes --timeout set `seconds` too.
  void share_timeout(double& seconds) { invocation_->own_timeouts.push_back(&seconds); }

  /// Filled in by the time that the command runs. A flag has no value.
  std::shared_ptr<const GivenOptions> given() const { return invocation_->given; }

  /// Starts a section of the help.
  void add_heading(const std::string& heading);

  /// T is a string, a bool, a double or an integer.
  template <class T>
  Option add_option_function(const std::string& name, const std::function<void(const T&)>& take,
                             const std::string& description);

  template <class T>
  Option add_option(const std::string& name, T& value, const std::string& description) {
    return add_option_function<T>(name, [&value](const T& given) { value = given; }, description);
  }

  template <class T>
  Option add_option(const std::string& name, std::optional<T>& value,
                    const std::string& description) {
    return add_option_function<T>(name, [&value](const T& given) { value = given; }, description);
  }

  Option add_flag(const std::string& name, bool& value, const std::string& description);

  /// A flag with a name for on, and one like "--no-x" for off.
  Option add_switch(const std::string& on, const std::string& off, const std::string& description,
                    const std::function<void(bool)>& take);

  /// An option that may be repeated, and takes items with commas between. `take` gets them all,
  /// and returns whether they have the `form`.
  Option add_list(const std::string& name, const std::string& form, const std::string& description,
                  const std::function<bool(const std::vector<std::string>&)>& take);

  /// An option that may be repeated. `take` gets all its values.
  Option add_repeatable(const std::string& name, const std::string& description,
                        const std::function<void(const std::vector<std::string>&)>& take);
  /// One that names files.
  Option add_paths(const std::string& name, std::string& first, std::vector<std::string>& more,
                   const std::string& description);

  /// Any number of positional arguments.
  Option add_arguments(const std::string& name, std::vector<std::string>& values,
                       const std::string& description);

  /// An option that takes one of `words`, and passes its position to `choose`.
  Option add_choice(const std::string& name, const std::vector<std::string>& words,
                    const std::string& description, const std::function<void(std::size_t)>& choose);

  /// `words` name the enumerators in order.
  template <class Words, class Enum>
  Option add_enum(const std::string& name, const Words& words, Enum& value,
                  const std::string& description) {
    return add_choice(name, {words.begin(), words.end()}, description,
                      [&value](std::size_t choice) { value = static_cast<Enum>(choice); });
  }

  /// An option that takes whole numbers with commas between, or "none".
  Option add_widths(const std::string& name, std::vector<int>& widths,
                    const std::string& description);

private:
  CLI::App* app_;
  Invocation* invocation_;
};

/// `declare` adds the subcommands. Help and bad usage become invocations too, so that only one
/// rank prints them.
Invocation parse_command_line(int argc, char** argv, const std::function<void(Command)>& declare);

} // namespace talus::app
