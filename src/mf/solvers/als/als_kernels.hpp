#pragma once

#include "mf/solvers/als/striped_problem.hpp"

#include <talus/core/views.hpp>

#include <memory>

namespace talus::mf {

/// A rank owns whole blocks of so many records, so that no sum over a block depends on the ranks.
/// Wide records have a large Gram matrix, which longer blocks add to less often.
KOKKOS_INLINE_FUNCTION constexpr std::int64_t als_block_rows(std::int64_t width) {
  return width > 256 ? 256 : 64;
}

/// The passes of ALS, in the shape that suits a processor. `records` are whole blocks, and their
/// width is whole cache lines. Each call returns when it is done.
template <class Scalar>
class AlsKernels {
public:
  virtual ~AlsKernels() = default;

  virtual void solve(const RowProblem<Scalar>& problem, Range rows) = 0;
  virtual void solve(const StripedProblem<Scalar>& problem, Range rows) = 0;
  /// The Gram matrix of each block, times `scale` and cut to whole numbers, summed over the blocks.
  /// Only its upper triangle is set.
  virtual std::vector<std::int64_t> gram(const Matrix<Scalar>& records, double scale) = 0;
  /// Multiplies each record by the square matrix `rotation`.
  virtual void rotate(const Matrix<Scalar>& records, const Scalar* rotation) = 0;
};

/// A thread for each row, and SIMD over its record. Repeatable to the bit. Host backends only.
template <class Scalar>
std::unique_ptr<AlsKernels<Scalar>> make_simd_als_kernels();

/// A warp for each row, or for each piece of a long one.
template <class Scalar>
std::unique_ptr<AlsKernels<Scalar>> make_team_als_kernels(const ExecutionSpace& space);

} // namespace talus::mf
