#pragma once

#include <talus/talus.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace talus::python {

namespace nb = nanobind;

/// `text` with each option that it mentions as Python calls it, such as "header=True".
std::string with_parameters(std::string_view text);

/// The parameters of an estimator. One that is None, or absent, leaves its option as it is. A value
/// of the wrong kind throws an OptionError. Every member needs the GIL.
class Settings {
public:
  explicit Settings(nb::dict values) : values_(std::move(values)) {}

  bool has(const char* name) const { return values_.contains(name) && !values_[name].is_none(); }

  template <class T>
  void read(const char* name, T& option) const {
    if (has(name) && !nb::try_cast(values_[name], option))
      refuse(name, kind_of<T>());
  }

  template <class T>
  void read(const char* name, std::optional<T>& option) const {
    if (has(name))
      read(name, option.emplace());
  }

  /// Reads one of `words`, which are in the order of the enumerators.
  template <class Enum, std::size_t Count>
  void choose(const char* name, const std::array<const char*, Count>& words, Enum& option) const {
    if (has(name))
      option = static_cast<Enum>(place_among(name, words));
  }

  template <class Enum, std::size_t Count>
  void choose(const char* name, const std::array<const char*, Count>& words,
              std::optional<Enum>& option) const {
    if (has(name))
      choose(name, words, option.emplace());
  }

  // What all estimators share.
  OptionNames given() const;
  void read_text(TextOptions& text, Missing& missing) const;
  Checkpointing checkpointing() const;
  std::optional<Split> split() const;

private:
  template <class T>
  static const char* kind_of() {
    if constexpr (std::is_same_v<T, bool>)
      return "True or False";
    else if constexpr (std::is_unsigned_v<T>)
      return "a whole number from 0";
    else if constexpr (std::is_integral_v<T>)
      return "a whole number";
    else if constexpr (std::is_floating_point_v<T>)
      return "a number";
    else if constexpr (std::is_same_v<T, std::vector<int>>)
      return "a sequence of whole numbers";
    else
      return std::is_same_v<T, std::string> ? "a string" : "a sequence of strings";
  }

  std::size_t place_among(const char* name, std::span<const char* const> words) const;
  [[noreturn]] void refuse(const char* name, const std::string& expected) const;

  nb::dict values_;
};

} // namespace talus::python
