#pragma once

#include "logreg/rows.hpp"

#include <functional>

namespace talus::detail {

/// `points` holds one point, or two end to end. Overwrites `gradient` with that of the rows' summed
/// log loss at the first, and returns that loss at the last. It reads the rows once.
using GradientKernel = std::function<double(
    const DeviceRows& rows, const Vector<const double>& points, const Vector<double>& gradient)>;

/// For a GPU: vector lanes share a row, and add to the gradient atomically.
GradientKernel make_team_gradient(const ExecutionSpace& space);

/// For a CPU: each thread sums a slab of rows by itself, and the slabs are added in order.
GradientKernel make_simd_gradient(const ExecutionSpace& space);

} // namespace talus::detail
