#pragma once

#include "io/tensors/tensor.hpp"

#include <talus/train/given.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

namespace talus::train {

/// Among a run's stored options: the names of those that followed from its data.
inline constexpr const char* chosen_key = "chosen";

/// Whether an option is still to be filled in. `usual` is its default.
template <class T>
bool is_open(const OptionNames& given, const std::string& name, const T& option, const T& usual) {
  return option == usual && !given.contains(name);
}

/// The options that a checkpoint or a model has stored, for those that a later run leaves open.
class EarlierRun {
public:
  /// What it fills in is added to `given`, which must outlive this object.
  EarlierRun(io::Metadata words, OptionNames& given) : words_(std::move(words)), given_(given) {}

  /// Splits a word like "adam step=0.1" into itself and further options.
  void unpack(const std::string& name);
  /// For an option that is stored only where it differs from `word`.
  void assume(const std::string& name, const std::string& word) { words_.emplace(name, word); }
  /// Those that followed from the earlier data should follow from the new.
  void forget_chosen();
  std::string word(const std::string& name) const;

  /// Fills in an open `option`, if `stored` is there.
  template <class T>
  void pass_on(const std::string& name, T& option, const T& usual,
               const std::optional<std::type_identity_t<T>>& stored) const {
    if (!stored || !is_open(given_, name, option, usual))
      return;
    option = *stored;
    given_.insert(name);
  }

  /// The same for a number or a bool that is stored under its name.
  template <class T>
  void pass_on(const std::string& name, T& option, const T& usual) const {
    pass_on(name, option, usual, parse<T>(word(name)));
  }

  template <class Enum, std::size_t Count>
  std::optional<Enum> choice(const std::string& name,
                             const std::array<const char*, Count>& names) const {
    const auto found = std::ranges::find(names, word(name));
    return found == names.end() ? std::nullopt
                                : std::optional(static_cast<Enum>(found - names.begin()));
  }

  template <class T>
  static std::optional<T> parse(std::string_view text) {
    if constexpr (std::is_same_v<T, bool>) {
      return text.empty() ? std::nullopt : std::optional(text == "true");
    } else {
      T value{};
      const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
      return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
    }
  }

private:
  io::Metadata words_;
  OptionNames& given_;
};

/// The parts of `text` between the `separator`s. None if it is empty.
std::vector<std::string> split_words(const std::string& text, char separator);

/// How `Options::standardize` is stored.
std::string standardize_word(std::optional<bool> standardize);
std::optional<bool> standardize_of(const std::string& word);

} // namespace talus::train
