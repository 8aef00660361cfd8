#pragma once

#include "io/text/index.hpp"

#include <Kokkos_Core.hpp>

#include <cmath>
#include <limits>

// The arithmetic that all searches share, so that they find the same lists.
namespace talus::mf {

struct ScoredColumn {
  double score;
  io::Index column;
};

KOKKOS_INLINE_FUNCTION double dot_of(const double* x, const double* y, std::int64_t width) {
  double sum = 0;
  std::int64_t f = 0;
  for (; f + 4 <= width; f += 4)
    sum += (x[f] * y[f] + x[f + 1] * y[f + 1]) + (x[f + 2] * y[f + 2] + x[f + 3] * y[f + 3]);
  for (; f < width; ++f)
    sum += x[f] * y[f];
  return sum;
}

KOKKOS_INLINE_FUNCTION double norm_of(const double* x, std::int64_t width) {
  return std::sqrt(dot_of(x, x, width));
}

/// Stands for no column, and ranks below all.
inline constexpr ScoredColumn vacancy{-std::numeric_limits<double>::infinity(), io::no_index};

KOKKOS_INLINE_FUNCTION bool ranks_higher(ScoredColumn a, ScoredColumn b) {
  return a.score != b.score ? a.score > b.score : a.column < b.column;
}

/// Puts `candidate` in the place of the worst of `heap`, which is in front.
KOKKOS_INLINE_FUNCTION void replace_worst(ScoredColumn* heap, std::int64_t size,
                                          ScoredColumn candidate) {
  std::int64_t at = 0;
  for (std::int64_t child = 1; child < size; child = 2 * at + 1) {
    child += child + 1 < size && ranks_higher(heap[child], heap[child + 1]) ? 1 : 0;
    if (!ranks_higher(candidate, heap[child]))
      break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = candidate;
}

/// How far a dot product in single precision can be from the true one.
KOKKOS_INLINE_FUNCTION double rounding_bound(std::int64_t width, double norm, double other_norm) {
  constexpr double safe_norm = 1e15;
  if (norm < safe_norm && other_norm < safe_norm)
    return static_cast<double>(width + 4) * 0x1p-23 * norm * other_norm + 1 / safe_norm;
  return HUGE_VAL;
}

} // namespace talus::mf
