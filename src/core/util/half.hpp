#pragma once

#include <cmath>
#include <cstdint>

namespace talus {

/// A 16-bit float of IEEE 754, as files store it. C++20 has no type for it.
struct Half {
  std::uint16_t bits = 0;

  explicit operator float() const {
    const int exponent = bits >> 10 & 0x1f;
    const int fraction = bits & 0x3ff;
    float size = fraction == 0 ? INFINITY : NAN;
    if (exponent == 0)
      size = std::ldexp(static_cast<float>(fraction), -24);
    else if (exponent < 0x1f)
      size = std::ldexp(static_cast<float>(fraction + 0x400), exponent - 25);
    return bits >> 15 == 0 ? size : -size;
  }
  explicit operator double() const { return static_cast<float>(*this); }
};

} // namespace talus
