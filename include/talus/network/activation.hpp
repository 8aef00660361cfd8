#pragma once

#include <Kokkos_Macros.hpp>

#include <array>
#include <cmath>
#include <cstdint>

namespace talus::network {

enum class Activation : std::uint8_t { relu, tanh, gelu, identity, silu, softplus, sigmoid };
inline constexpr std::array activation_names{"relu", "tanh",     "gelu",   "identity",
                                             "silu", "softplus", "sigmoid"};

} // namespace talus::network

namespace talus::detail {

/// A function and its derivative at one point, or at one for each lane of a vector.
template <class T>
struct Tangent {
  T value;
  T slope;
};

/// What activations are made of, for one float. The library has the same for a CPU's vectors.
struct ScalarMath {
  // These two keep an `x` that is NaN.
  static KOKKOS_FORCEINLINE_FUNCTION float at_least(float low, float x) {
    return low > x ? low : x;
  }
  static KOKKOS_FORCEINLINE_FUNCTION float at_most(float high, float x) {
    return high < x ? high : x;
  }
  static KOKKOS_FORCEINLINE_FUNCTION float abs(float x) { return std::fabs(x); }
  static KOKKOS_FORCEINLINE_FUNCTION float tanh(float x) { return std::tanh(x); }
  static KOKKOS_FORCEINLINE_FUNCTION float exp(float x) { return std::exp(x); }
  static KOKKOS_FORCEINLINE_FUNCTION float log1p(float x) { return std::log1p(x); }
  /// The chance that a standard normal variable is above `x`.
  static KOKKOS_FORCEINLINE_FUNCTION Tangent<float> normal_tail(float x) {
    const float scaled = 0.70710678F * x;
    const float slope = -0.39894228F * std::exp(-0.5F * x * x);
    // What the rounding of `scaled` has lost would cost the far tail up to 170 last places.
    const float lost = std::fma(scaled, -1.41421354F, x) - 2.42032e-8F * scaled;
    return {0.5F * std::erfc(scaled) + lost * slope, slope};
  }
};

/// A NaN stays a NaN. GELU, SiLU and softplus are each a ReLU plus a function of |z|, so neither
/// tail overflows or loses its digits.
template <class Math, class T>
KOKKOS_FORCEINLINE_FUNCTION Tangent<T> activate(network::Activation kind, T z) {
  using network::Activation;
  const T zero{};
  const auto rectified = [&](T rest, T slope_below) {
    return Tangent<T>{Math::at_least(0, z) + rest, z < zero ? slope_below : 1.0F - slope_below};
  };
  switch (kind) {
  case Activation::relu:
    return {Math::at_least(0, z), z > zero ? zero + 1.0F : zero};
  case Activation::tanh: {
    const T value = Math::tanh(z);
    return {value, 1.0F - value * value};
  }
  case Activation::gelu: {
    const T size = Math::at_most(13.26F, Math::abs(z)); // beyond which the tail is subnormal
    const Tangent<T> tail = Math::normal_tail(size);
    return rectified(-size * tail.value, tail.value + size * tail.slope);
  }
  case Activation::silu:
  case Activation::softplus:
  case Activation::sigmoid: {
    const T size = Math::at_most(88, Math::abs(z));
    const T small = Math::exp(-size);
    const T above = 1.0F / (1.0F + small); // the logistic function of `size`
    const T below = small * above;
    if (kind == Activation::sigmoid)
      return {z < zero ? below : above, below * above};
    return kind == Activation::silu ? rectified(-size * below, below * (1.0F - size * above))
                                    : rectified(Math::log1p(small), below);
  }
  case Activation::identity:
    break;
  }
  return {z, zero + 1.0F};
}

} // namespace talus::detail
