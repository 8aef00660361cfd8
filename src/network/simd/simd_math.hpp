#pragma once

#include "core/util/simd.hpp"

#include <talus/network/activation.hpp>

namespace talus::network {

/// `detail::ScalarMath` for vectors. The coefficients minimise the largest relative error, which
/// is below 1e-7 before rounding.
template <int Lanes>
struct SimdMath {
  using Floats = Simd<float, Lanes>;
  using Bits = Simd<std::uint32_t, Lanes>;

  [[gnu::always_inline]] static Floats at_least(float low, Floats x) {
    const Floats bound = opaque(low);
    return bound > x ? bound : x;
  }
  [[gnu::always_inline]] static Floats at_most(float high, Floats x) {
    const Floats bound = opaque(high);
    return bound < x ? bound : x;
  }
  [[gnu::always_inline]] static Floats abs(Floats x) { return floats_of(bits_of(x) & 0x7fffffffU); }

  [[gnu::always_inline]] static Floats tanh(Floats z) {
    const Floats x = at_least(-8.4F, at_most(8.4F, z));
    const Floats square = x * x;
    return x *
           polynomial(square, 1.0F, 0.134221226F, 3.54459439e-3F, 2.14272459e-5F, 1.45211976e-8F) /
           polynomial(square, 1.0F, 0.46755448F, 0.0260628741F, 3.3662279e-4F, 8.24637709e-7F);
  }

  /// From -88 to 0. It gives 0 in the place of most subnormal results.
  [[gnu::always_inline]] static Floats exp(Floats x) { return exp(x, x, Floats{}); }

  /// From 0 to 1.
  [[gnu::always_inline]] static Floats log1p(Floats x) {
    const Floats u = x / (2.0F + x);
    return u * polynomial(u * u, 2.0F, 0.666664183F, 0.400215268F, 0.280018061F, 0.280119866F);
  }

  /// From 0 to 13.26.
  [[gnu::always_inline]] static detail::Tangent<Floats> normal_tail(Floats x) {
    // The square of 12 leading bits is exact. A rounded square would cost up to 90 last places.
    const Floats head = floats_of(bits_of(x) & 0xfffff000U);
    const Floats major = -0.5F * head * head;
    const Floats minor = 0.5F * (head - x) * (head + x);
    const Floats bell = exp(major + minor, major, minor);
    const Floats ratio =
        polynomial(x, 0.5F, 0.435001642F, 0.180777669F, 0.0397994407F, 3.99086624e-3F) /
        polynomial(x, 1.0F, 1.66788805F, 1.19233406F, 0.462977827F, 0.099769935F, 0.0100034717F);
    return {bell * ratio, -0.39894228F * bell};
  }

private:
  [[gnu::always_inline]] static Bits bits_of(Floats x) { return __builtin_bit_cast(Bits, x); }
  [[gnu::always_inline]] static Floats floats_of(Bits x) { return __builtin_bit_cast(Floats, x); }

  /// GCC makes one instruction of a minimum only if it does not know the bound.
  [[gnu::always_inline]] static Floats opaque(float value) {
    auto bits = __builtin_bit_cast(std::uint32_t, value);
    asm("" : "+r"(bits));
    return floats_of(Bits{} + bits);
  }

  /// The constant term comes first.
  template <class... Rest>
  [[gnu::always_inline]] static Floats polynomial(Floats x, float first, Rest... rest) {
    if constexpr (sizeof...(rest) == 0)
      return Floats{} + first;
    else
      return first + x * polynomial(x, rest...);
  }

  /// Of major + minor, whose rounded sum is `x`.
  [[gnu::always_inline]] static Floats exp(Floats x, Floats major, Floats minor) {
    constexpr float shifter = 0x1.8p23F + 127; // leaves a biased exponent in the lowest bits
    const Floats shifted = x * 1.44269504F + shifter;
    const Floats n = shifted - shifter;
    const Floats rest = (major - n * 0.693359375F) + (minor + n * 2.12194440e-4F);
    return floats_of(bits_of(shifted) << 23) * polynomial(rest, 1.0F, 0.999999702F, 0.499991506F,
                                                          0.166676372F, 0.0418979637F,
                                                          8.29030853e-3F);
  }
};

} // namespace talus::network
