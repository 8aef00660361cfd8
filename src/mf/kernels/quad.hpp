#pragma once

#include "core/util/simd.hpp"

#include <array>
#include <cstdint>
#include <cstring>

// The shuffles that let four entries go through an update side by side.
namespace talus::mf {

/// A value for each of four rows, and then for each of their four columns.
template <class Scalar>
using Octet = Simd<Scalar, 8>;

template <class Scalar>
using Octets = std::array<Octet<Scalar>, 4>;

/// Transposes the 4 x 4 matrix in the lower halves, and the one in the upper halves.
template <class Scalar>
[[gnu::always_inline]] inline Octets<Scalar> transposed(const Octets<Scalar>& m) {
  const auto low01 = __builtin_shufflevector(m[0], m[1], 0, 8, 1, 9, 4, 12, 5, 13);
  const auto low23 = __builtin_shufflevector(m[2], m[3], 0, 8, 1, 9, 4, 12, 5, 13);
  const auto high01 = __builtin_shufflevector(m[0], m[1], 2, 10, 3, 11, 6, 14, 7, 15);
  const auto high23 = __builtin_shufflevector(m[2], m[3], 2, 10, 3, 11, 6, 14, 7, 15);
  return {__builtin_shufflevector(low01, low23, 0, 1, 8, 9, 4, 5, 12, 13),
          __builtin_shufflevector(low01, low23, 2, 3, 10, 11, 6, 7, 14, 15),
          __builtin_shufflevector(high01, high23, 0, 1, 8, 9, 4, 5, 12, 13),
          __builtin_shufflevector(high01, high23, 2, 3, 10, 11, 6, 7, 14, 15)};
}

template <class Scalar>
[[gnu::always_inline]] inline Octet<Scalar> halves_swapped(Octet<Scalar> x) {
  return __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3);
}

/// Each lane plus its counterpart in the other half.
template <class Scalar>
[[gnu::always_inline]] inline Octet<Scalar> halves_added(Octet<Scalar> x) {
  return x + halves_swapped<Scalar>(x);
}

/// Eight lanes with the sum of a register's.
template <class Scalar, int Lanes>
[[gnu::always_inline]] inline Octet<Scalar> as_octet(Simd<Scalar, Lanes> x) {
  if constexpr (Lanes == 8)
    return x;
  else if constexpr (Lanes == 16)
    return make_simd<Scalar, 8>([&](int n) { return x[n]; }) +
           make_simd<Scalar, 8>([&](int n) { return x[8 + n]; });
  else
    return make_simd<Scalar, 8>([&](int n) { return n < Lanes ? x[n % Lanes] : Scalar{}; });
}

template <class Scalar>
[[gnu::always_inline]] inline Octet<Scalar> load_halves(const Scalar* low, const Scalar* high) {
  using Half = typename SimdType<Scalar, 4>::unaligned;
  return __builtin_shufflevector(*reinterpret_cast<const Half*>(low),
                                 *reinterpret_cast<const Half*>(high), 0, 1, 2, 3, 4, 5, 6, 7);
}

template <class Scalar>
[[gnu::always_inline]] inline void store_halves(Scalar* low, Scalar* high, Octet<Scalar> x) {
  using Half = typename SimdType<Scalar, 4>::unaligned;
  *reinterpret_cast<Half*>(low) = __builtin_shufflevector(x, x, 0, 1, 2, 3);
  *reinterpret_cast<Half*>(high) = __builtin_shufflevector(x, x, 4, 5, 6, 7);
}

/// The rows and columns of four entries, to tell whether updates would get in each other's way.
class QuadKeys {
public:
  QuadKeys() = default;

  /// An Item starts with its row and its column, of 32 bits each.
  template <class Item>
  [[gnu::always_inline]] QuadKeys(const Item* first, int stride)
      : pairs_(make_simd<std::int64_t, 4>([&](int n) {
          std::int64_t pair = 0;
          std::memcpy(&pair, first + n * stride, sizeof pair);
          return pair;
        })) {}

  /// Whether two of these entries share a row or a column.
  [[gnu::always_inline]] bool clash() const { return any(same<1>(*this) | same<2>(*this)); }

  /// Whether they do, or one of them does with one of `other`.
  [[gnu::always_inline]] bool clash_or_meet(QuadKeys other) const {
    return any(same<1>(*this) | same<2>(*this) | same<0>(other) | same<1>(other) | same<2>(other) |
               same<3>(other));
  }

private:
  using Pairs = Simd<std::int64_t, 4>;

  template <int Turn>
  [[gnu::always_inline]] Pairs same(QuadKeys other) const {
    using Keys = Simd<std::int32_t, 8>;
    const Pairs turned = __builtin_shufflevector(pairs_, pairs_, Turn, (Turn + 1) % 4,
                                                 (Turn + 2) % 4, (Turn + 3) % 4);
    return reinterpret_cast<Pairs>(reinterpret_cast<Keys>(turned) ==
                                   reinterpret_cast<Keys>(other.pairs_));
  }

  [[gnu::always_inline]] static bool any(Pairs mask) {
    const auto half =
        __builtin_shufflevector(mask, mask, 0, 1) | __builtin_shufflevector(mask, mask, 2, 3);
    return (half[0] | half[1]) != 0;
  }

  Pairs pairs_{};
};

} // namespace talus::mf
