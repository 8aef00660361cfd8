#pragma once

#include "core/util/simd.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

// Matrix products whose every element is summed in one fixed order. Those of a BLAS would depend on
// how many rows a rank has. Widths are whole registers.
namespace talus::mf {

inline constexpr int tile_rows = 4;

/// Calls `visit.operator()<Packs>(first)` for each panel of the columns. A panel is as many
/// registers wide as leave room for the sums of `tile_rows`, or at the end one.
template <class Scalar, int Lanes, class Visit>
[[gnu::always_inline]] inline void for_each_panel(int width, Visit visit) {
  constexpr int packs = Lanes * sizeof(Scalar) == 64 ? 4 : 3;
  int first = 0;
  for (; first + packs * Lanes <= width; first += packs * Lanes)
    visit.template operator()<packs>(first);
  for (; first < width; first += Lanes)
    visit.template operator()<1>(first);
}

/// Copies `Count` columns of `matrix`, from the `first`, to consecutive memory at `first * depth`.
template <int Count, class Scalar>
[[gnu::always_inline]] inline void pack_columns(const Scalar* matrix, std::int64_t depth, int width,
                                                int first, Scalar* packed) {
  for (std::int64_t k = 0; k < depth; ++k)
    for (int j = 0; j < Count; ++j)
      packed[first * depth + k * Count + j] = matrix[k * width + first + j];
}

template <int Lanes, class Scalar>
[[gnu::always_inline]] inline void pack_panels(const Scalar* matrix, std::int64_t depth, int width,
                                               Scalar* packed) {
  for_each_panel<Scalar, Lanes>(width, [&]<int Packs>(int first) {
    pack_columns<Packs * Lanes>(matrix, depth, width, first, packed);
  });
}

/// `tile_rows` rows of a times a `panel`, into rows that are `out_step` apart. Element (i, k) of a
/// is `a[i * row_step + k * ColumnStep]`.
template <int Lanes, int Packs, int ColumnStep, class Scalar>
[[gnu::always_inline]] inline void multiply_tile(const Scalar* a, std::int64_t row_step,
                                                 const Scalar* panel, std::int64_t depth,
                                                 Scalar* out, std::int64_t out_step) {
  std::array<std::array<Simd<Scalar, Lanes>, Packs>, tile_rows> sums{};
  for (std::int64_t k = 0; k < depth; ++k)
    for (int i = 0; i < tile_rows; ++i)
      for (int p = 0; p < Packs; ++p)
        sums[i][p] +=
            a[i * row_step + k * ColumnStep] * load_simd<Lanes>(panel + (k * Packs + p) * Lanes);
  for (int i = 0; i < tile_rows; ++i)
    for (int p = 0; p < Packs; ++p)
      store_simd<Lanes>(out + i * out_step + p * Lanes, sums[i][p]);
}

/// out = a b, where b is square and packed by `pack_panels`.
template <class Scalar>
void multiply_by_panels(const Scalar* a, std::int64_t rows, const Scalar* panels, int width,
                        Scalar* out) {
  with_lanes<Scalar>([&]<int Lanes>() {
    for_each_panel<Scalar, Lanes>(width, [&]<int Packs>(std::int64_t first) {
      for (std::int64_t i = 0; i < rows; i += tile_rows)
        multiply_tile<Lanes, Packs, 1>(a + i * width, width, panels + first * width, width,
                                       out + i * width + first, width);
    });
  });
}

/// Adds the Gram matrix of a `block`, times `scale` and cut to whole numbers, to those tiles of
/// `sums` that reach its lower triangle. Those are stored panel after panel. `work` has room for
/// two blocks.
template <class Scalar>
void add_gram(const Scalar* block, std::int64_t rows, int width, double scale, Scalar* work,
              std::int64_t* sums) {
  with_lanes<Scalar>([&]<int Lanes>() {
    Scalar* narrow = work + rows * width;
    pack_panels<Lanes>(block, rows, width, work);
    for (int first = 0; first < width; first += tile_rows)
      pack_columns<tile_rows>(block, rows, width, first, narrow);
    for_each_panel<Scalar, Lanes>(width, [&]<int Packs>(std::int64_t first) {
      constexpr std::int64_t columns = std::int64_t{Packs} * Lanes;
      std::array<Scalar, tile_rows * columns> tile;
      for (std::int64_t i = first - first % tile_rows; i < width; i += tile_rows) {
        multiply_tile<Lanes, Packs, tile_rows>(narrow + i * rows, 1, work + first * rows, rows,
                                               tile.data(), columns);
        for (std::int64_t at = 0; at < std::ssize(tile); ++at)
          sums[first * width + i * columns + at] += static_cast<std::int64_t>(tile[at] * scale);
      }
    });
  });
}

/// Adds what `add_gram` has summed to the upper triangle of `matrix`.
template <class Scalar>
void unpack_gram(const std::int64_t* sums, int width, std::int64_t* matrix) {
  with_lanes<Scalar>([&]<int Lanes>() {
    for_each_panel<Scalar, Lanes>(width, [&]<int Packs>(std::int64_t first) {
      constexpr std::int64_t columns = std::int64_t{Packs} * Lanes;
      for (std::int64_t a = first; a < first + columns; ++a)
        for (std::int64_t b = a; b < width; ++b)
          matrix[a * width + b] += sums[first * width + b * columns + a - first];
    });
  });
}

} // namespace talus::mf
