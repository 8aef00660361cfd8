#pragma once

#include "core/util/simd.hpp"

#include <cstddef>

// Small matrix products whose sums stay in a CPU's registers.
namespace talus::network {

/// A matrix whose elements are read one at a time.
struct Scalars {
  const float* data;
  std::ptrdiff_t row_stride;
  std::ptrdiff_t column_stride;
};

template <int Lanes, int Rows, int Vectors>
struct Tile {
  using Floats = Simd<float, Lanes>;

  Floats sums[Rows][Vectors] = {};

  /// Calls `visit(row, column, sum)`, where the column counts floats.
  template <class Visit>
  [[gnu::always_inline]] void each(Visit visit) {
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row)
#pragma GCC unroll 8
      for (int vector = 0; vector < Vectors; ++vector)
        visit(row, vector * Lanes, sums[row][vector]);
  }

  /// Adds the product of `depth` columns of `a` with as many rows of `b`.
  [[gnu::always_inline]] void add(Scalars a, const float* b, std::ptrdiff_t b_stride, int depth) {
#pragma GCC unroll 4
    for (int k = 0; k < depth; ++k, a.data += a.column_stride, b += b_stride)
      each([&](int row, int column, Floats& sum) {
        sum += a.data[row * a.row_stride] * load_simd<Lanes>(b + column);
      });
  }
};

/// Cuts `count` into parts of at most `Most`, and calls `visit.operator()<Size>(first)` for each.
/// Six rows of two vectors fill 16 registers, and four still keep both multipliers busy.
template <int Most = 6, class Visit>
[[gnu::always_inline]] inline void for_each_tile(int count, Visit visit, int first = 0) {
  for (; count - first >= Most && (Most != 6 || count - first != 8); first += Most)
    visit.template operator()<Most>(first);
  if constexpr (Most > 1)
    for_each_tile<(Most > 4 ? 4 : Most / 2)>(count, visit, first);
}

/// Of a square of `Lanes` rows. Each round swaps the corners of its blocks, which then halve.
template <int Lanes>
[[gnu::always_inline]] inline void transpose(const float* from, std::ptrdiff_t from_stride,
                                             float* to, std::ptrdiff_t to_stride) {
  Simd<float, Lanes> rows[Lanes];
#pragma GCC unroll 16
  for (int row = 0; row < Lanes; ++row)
    rows[row] = load_simd<Lanes>(from + row * from_stride);
  const auto swap = [&]<int Half, int... N>(std::integer_sequence<int, N...>) {
#pragma GCC unroll 16
    for (int row = 0; row < Lanes; ++row)
      if (Half < Lanes && (row & Half) == 0) {
        const auto upper = rows[row];
        const auto lower = rows[row + Half];
        constexpr int half = Half % Lanes;
        rows[row] =
            __builtin_shufflevector(upper, lower, ((N & half) == 0 ? N : Lanes + N - half)...);
        rows[row + Half] =
            __builtin_shufflevector(upper, lower, ((N & half) == 0 ? N + half : Lanes + N)...);
      }
  };
  [&]<int... Half>(std::integer_sequence<int, Half...>) {
    (swap.template operator()<Half>(std::make_integer_sequence<int, Lanes>()), ...);
  }(std::integer_sequence<int, 8, 4, 2, 1>());
#pragma GCC unroll 16
  for (int row = 0; row < Lanes; ++row)
    store_simd<Lanes>(to + row * to_stride, rows[row]);
}

} // namespace talus::network
