#pragma once

#include <Kokkos_Macros.hpp>

#include <cmath>
#include <cstdint>

// The functions of a Dense layer. `forward` maps z, and `backward` takes a delta back through it.
// Both are about element `at` of the layer's outputs. Rectifiers have He's start, the others
// LeCun's.
namespace talus::mlp {

struct Identity {
  static constexpr bool keeps_slopes = false;
  static constexpr double start_gain = 3;

  static KOKKOS_FORCEINLINE_FUNCTION float forward(float z, float*, std::int64_t) { return z; }
  static KOKKOS_FORCEINLINE_FUNCTION float backward(float delta, const float*, const float*,
                                                    std::int64_t) {
    return delta;
  }
};

struct Relu : Identity {
  static constexpr double start_gain = 6;

  static KOKKOS_FORCEINLINE_FUNCTION float forward(float z, float*, std::int64_t) {
    return z < 0 ? 0 : z; // keeps a NaN
  }
  static KOKKOS_FORCEINLINE_FUNCTION float backward(float delta, const float* values, const float*,
                                                    std::int64_t at) {
    return values[at] > 0 ? delta : 0;
  }
};

struct Tanh : Identity {
  static KOKKOS_FORCEINLINE_FUNCTION float forward(float z, float*, std::int64_t) {
    return std::tanh(z);
  }
  static KOKKOS_FORCEINLINE_FUNCTION float backward(float delta, const float* values, const float*,
                                                    std::int64_t at) {
    return delta * (1 - values[at] * values[at]);
  }
};

struct Gelu {
  static constexpr bool keeps_slopes = true;
  static constexpr double start_gain = 6;

  static KOKKOS_FORCEINLINE_FUNCTION float forward(float z, float* slopes, std::int64_t at) {
    constexpr float root_half = 0.70710678F;
    constexpr float density_at_zero = 0.39894228F;
    const float below = 0.5F * std::erfc(-z * root_half);
    slopes[at] = below + z * density_at_zero * std::exp(-0.5F * z * z);
    return z * below;
  }
  static KOKKOS_FORCEINLINE_FUNCTION float backward(float delta, const float*, const float* slopes,
                                                    std::int64_t at) {
    return delta * slopes[at];
  }
};

} // namespace talus::mlp
