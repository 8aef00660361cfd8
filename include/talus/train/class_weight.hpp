#pragma once

#include <talus/core/names.hpp>

#include <cstdint>

namespace talus {

/// How much the rows of each class count in training, on top of their own weights.
enum class ClassWeight : std::uint8_t {
  none,
  balanced, ///< every class counts the same, however few rows it has
};
inline constexpr std::array class_weight_names{"none", "balanced"};

} // namespace talus
