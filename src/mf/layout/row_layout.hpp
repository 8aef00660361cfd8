#pragma once

#include "core/util/range.hpp"

#include <Kokkos_Macros.hpp>

#include <cstdint>

namespace talus::mf {

inline constexpr int largest_rank = 65'536;

/// The model learns (value - mean) / scale.
struct Scaling {
  double mean = 0;
  double scale = 1;
};

/// Where things are in the record of one row, or one column, of the matrix:
///
///     factors | AdaGrad's squares, if the objective has them | RowScalars
///
/// Each part is padded with zeros to whole cache lines, so that kernels need no remainder loops
/// and a block travels as one message.
struct RowLayout {
  static constexpr int line_bytes = 64;

  int rank = 0;
  int padded_rank = 0; ///< also where the squares start
  int bias = 0;        ///< the first of the RowScalars
  int width = 0;

  template <class Scalar>
  static constexpr RowLayout make(int rank, bool with_squares) {
    constexpr int line = line_bytes / sizeof(Scalar);
    const auto padded = static_cast<int>(round_up(rank, line));
    const int state = with_squares ? 2 * padded : padded;
    return {rank, padded, state, state + line};
  }
};

template <class T>
struct RowScalars {
  static constexpr int trained = 2; ///< the members that training changes come first

  T bias;
  T squared_errors; ///< of all updates so far
  T inverse_count;  ///< 1 / training entries, or 0 if there are none

  KOKKOS_FORCEINLINE_FUNCTION T errors_per_entry() const { return squared_errors * inverse_count; }
};

template <class Scalar>
KOKKOS_FORCEINLINE_FUNCTION RowScalars<Scalar> scalars_of(const Scalar* record, RowLayout layout) {
  record += layout.bias;
  return {record[0], record[1], record[2]};
}

template <class Scalar>
KOKKOS_FORCEINLINE_FUNCTION void set_scalars(Scalar* record, RowLayout layout, Scalar bias,
                                             Scalar squared_errors) {
  record += layout.bias;
  record[0] = bias;
  record[1] = squared_errors;
}

/// Consecutive records, in the memory of the backend.
template <class Scalar>
struct Records {
  Scalar* data = nullptr;
  std::int64_t count = 0;
};

} // namespace talus::mf
