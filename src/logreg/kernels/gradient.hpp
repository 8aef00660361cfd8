#pragma once

#include "logreg/kernels/rows.hpp"

#include <functional>

namespace talus::logreg {

/// For some rows with coded labels. `points` holds one point, or two end to end. Overwrites
/// `gradient` with that of the rows' summed and weighted log loss at the first, and returns that
/// loss at the last.
using Gradient =
    std::function<double(const Vector<const double>& points, const Vector<double>& gradient)>;

/// That one of the following which suits the context and the rows. On this rank alone.
Gradient make_gradient(const Context& context, const Dataset& rows, int classes = 2);

/// For more than two classes: a product with the rows, and one with their transpose.
Gradient make_softmax_gradient(const Context& context, const Dataset& rows, int classes);

/// For a CPU: each thread sums a slab of rows by itself, and the slabs are added in order.
Gradient make_simd_gradient(const ExecutionSpace& space, const Dataset& rows);

/// For dense rows on a GPU: one pass, in which vector lanes share a row.
Gradient make_team_gradient(const ExecutionSpace& space, const Dataset& rows);

/// For sparse rows on a GPU: a product with the matrix, and one with a stored transpose.
Gradient make_spmv_gradient(const ExecutionSpace& space, const Dataset& rows);

} // namespace talus::logreg
