#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace talus {

/// In the place of a count: let it follow from the data.
inline constexpr int automatic = -1;

/// An option that has its default value is open. A Trainer takes it from the checkpoint that it
/// resumes, or else from the model that it starts from, or else from the data. To mean a default
/// as it stands, put the option among `Options::given`, by its `Option::name`.
using OptionNames = std::set<std::string>;

/// How far the value of an option reaches. Each implies those before it.
enum class Scope : std::uint8_t {
  rank,     ///< ranks may differ in it
  run,      ///< all ranks must give the same
  resumed,  ///< a checkpoint passes it on
  identity, ///< a run that resumes must not change it, and the model records it
  model,    ///< the model passes it on
};

/// The front ends that offer an option.
enum class Audience : std::uint8_t { all, program, none };

/// One line of an OptionTable. It reads and writes a member, as text.
struct Option {
  using Words = std::vector<std::string>;
  enum class Kind : std::uint8_t {
    flag,    ///< as in --history and --no-history
    boolean, ///< as in --header 1
    integer,
    number,
    choice,
    text,
    path,
    widths, ///< as in 256,128, or none
    list,   ///< takes several words, which the program separates by commas
    paths,  ///< takes several words
  };
  /// The text of a `std::optional` that has no value.
  static constexpr const char* unset = "auto";

  std::string name;   ///< in Python, and with dashes in the program
  std::string member; ///< in messages and in files
  std::string help;   ///< with the default in square brackets
  std::string heading;
  Kind kind;
  Scope scope;
  Audience audience;
  OptionNames* given_names;
  std::function<std::string()> get;
  std::function<void(const Words&)> assign;
  std::string usual = get(); ///< what the member held when it was declared
  Words choices = {};
  std::string aliases = {}; ///< further flags, or a name without dashes for a position
  std::string form = {};    ///< of a value, for the help
  double low = 0;
  double high = std::numeric_limits<double>::max();
  bool excludes_low = false;
  bool excludes_high = false;
  bool is_required = false;
  std::string needed = {};
  Words excluded = {};
  std::function<void()> after_set = {};
  std::optional<Words> given = std::nullopt; ///< what `set` got

  /// Changes the member. Throws an OptionError for words of another kind.
  void fill(const Words& words) const;
  /// The same as the user's word, with its consequences.
  void set(const Words& words);
  bool is_open() const;

  // Each of these completes a declaration.
  Option& known_as(std::string name_of_member);
  Option& also(std::string flags);
  Option& in(Scope reach);
  Option& only_for(Audience front_ends);
  Option& as(Kind other, std::string form_of_value = {});
  /// A number must otherwise be finite, and 0 or more.
  Option& within(double least, double most = std::numeric_limits<int>::max());
  Option& positive();
  Option& below(double limit);
  /// For a member in seconds: the user gives so many units for each.
  Option& per_second(double units);
  Option& required();
  Option& needs(std::string other);
  Option& excludes(std::string other);
  Option& then(std::function<void()> consequence);
};

/// Options in the order in which they take effect. It drives the command line, the parameters of
/// Python, the checks, the checkpoints, the log and the reference. The members must outlive it, and
/// must hold their defaults while they are added.
class OptionTable {
public:
  using Member =
      std::variant<bool*, int*, std::int64_t*, std::uint64_t*, double*, std::string*,
                   std::optional<bool>*, std::optional<int>*, std::optional<std::int64_t>*,
                   std::optional<double>*, std::vector<int>*, std::vector<std::string>*>;

  /// Gives the options that follow a heading in the help, a scope and an audience.
  void section(std::string heading, Scope scope = Scope::model, Audience audience = Audience::all);
  /// Those that follow are listed in `given` once they are set.
  void record_in(OptionNames& given) { given_ = &given; }

  Option& add(const std::string& name, Member member, std::string help);

  /// `words` name the enumerators in order.
  template <class Enum, class Words>
  Option& add(const std::string& name, Enum* member, const Words& words, std::string help) {
    return add_choice(
        name, {words.begin(), words.end()}, std::move(help), [=] { return place_of(*member); },
        [=](int place) { choose(*member, place); });
  }

  /// An option that no one member holds. `take` returns whether it understands the words.
  Option& add(const std::string& name, Option::Kind kind, std::string help,
              std::function<bool(const Option::Words&)> take, Option::Words choices = {});

  /// Adds some options of an `other` table.
  void borrow(OptionTable& other, const std::vector<std::string>& names);

  /// Throws an OptionError for a value that is out of range, or that lacks or contradicts another.
  void check() const;

  /// By its name, or else by its member. Null if there is none.
  Option* find(const std::string& name);
  Option& at(const std::string& name);
  auto begin() { return options_.begin(); }
  auto end() { return options_.end(); }

private:
  template <class Enum>
  static int place_of(Enum value) {
    return static_cast<int>(value);
  }
  template <class Enum>
  static int place_of(std::optional<Enum> value) {
    return value ? place_of(*value) : -1;
  }
  template <class Enum>
  static void choose(Enum& member, int place) {
    member = static_cast<Enum>(place);
  }
  template <class Enum>
  static void choose(std::optional<Enum>& member, int place) {
    choose(member.emplace(), place);
  }

  Option& add_choice(const std::string& name, const Option::Words& words, std::string help,
                     std::function<int()> get, std::function<void(int)> set);
  Option& append(const std::string& name, Option::Kind kind, std::string help,
                 std::function<std::string()> get,
                 std::function<void(const Option::Words&)> assign);

  std::deque<Option> options_;
  std::string heading_;
  Scope scope_ = Scope::run;
  Audience audience_ = Audience::all;
  OptionNames* given_ = nullptr;
};

/// Adds the name of each option of the `Structs` under that of its member, which messages have.
template <class... Structs>
std::map<std::string, std::string> names_of_members(std::map<std::string, std::string> names = {}) {
  const auto add = [&](auto values) {
    OptionTable table;
    add_options(table, values);
    for (const Option& option : table)
      names.emplace(option.member, option.name);
  };
  (add(Structs()), ...);
  return names;
}

/// Nothing unless all of `text` is one decimal number. T is int, std::int64_t or double.
template <class T>
std::optional<T> parse_option(std::string_view text);

} // namespace talus
