#pragma once

#include "comm/communicator.hpp"
#include "mf/solvers/als/als_kernels.hpp"

#include <talus/runtime/context.hpp>

// Sums in fixed point, which do not depend on the ranks. All of it is collective.
namespace talus::mf {

/// Over all ranks, of at most `count` values. Infinite if one is not finite.
double ordered_sum(const Communicator& comm, const std::vector<double>& values, std::int64_t count);

/// In size, of all ranks' `records`. Throws an Error if it shows that training has diverged.
template <class Scalar>
double largest_element(const Context& context, const Matrix<Scalar>& records);

/// The upper triangle of the Gram matrix of all ranks' `records`, of which there are at most
/// `count`.
template <class Scalar>
std::vector<double> gram_of(const Context& context, AlsKernels<Scalar>& kernels,
                            const Matrix<Scalar>& records, std::int64_t count);

} // namespace talus::mf
