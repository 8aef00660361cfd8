#pragma once

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <string_view>

// Checks of options. Each throws an OptionError on this rank alone, also for a NaN.
namespace talus {

template <class T>
void require_between(std::string_view name, T value, T low, T high) {
  if (!(value >= low) || !(value <= high))
    throw OptionError(fmt::format("{} must be from {} to {}, but is {}", name, low, high, value));
}

inline void require_positive(std::string_view name, double value) {
  if (!std::isfinite(value) || value <= 0)
    throw OptionError(fmt::format("{} must be a finite number above 0, but is {}", name, value));
}

inline void require_not_negative(std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0)
    throw OptionError(fmt::format("{} must be a finite number, 0 or more, but is {}", name, value));
}

} // namespace talus
