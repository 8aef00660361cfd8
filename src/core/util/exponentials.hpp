#pragma once

#include <cstdint>

namespace talus {

/// exp(x) within two last places, for x up to 0. Below -700 it gives 0, and for a NaN a NaN. Unlike
/// with the C library's, a loop over it can be vectorised.
constexpr double exp_of_negative(double x) {
  constexpr double lowest = -700;
  constexpr double shifter = 0x1.8p52 + 1023; // leaves a biased exponent in the lowest bits
  const double shifted = x * 0x1.71547652b82fep0 + shifter;
  const double n = shifted - shifter;
  const double rest = (x - n * 0x1.62e42fee00000p-1) - n * 0x1.a39ef35793c76p-33; // of n log 2
  constexpr double taylor[] = {1. / 6227020800,
                               1. / 479001600,
                               1. / 39916800,
                               1. / 3628800,
                               1. / 362880,
                               1. / 40320,
                               1. / 5040,
                               1. / 720,
                               1. / 120,
                               1. / 24,
                               1. / 6,
                               1. / 2,
                               1,
                               1};
  double sum = 0;
  for (const double coefficient : taylor)
    sum = sum * rest + coefficient;
  const auto power = __builtin_bit_cast(std::uint64_t, shifted) << 52;
  const std::uint64_t kept = x < lowest ? 0 : ~std::uint64_t{0};
  return __builtin_bit_cast(
      double, __builtin_bit_cast(std::uint64_t, sum* __builtin_bit_cast(double, power)) & kept);
}

} // namespace talus
