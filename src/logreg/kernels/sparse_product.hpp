#pragma once

#include <talus/io/dataset.hpp>

#include <functional>

namespace talus::logreg {

/// Launches y = A x.
using SparseProduct = std::function<void(const Vector<const double>& x, const Vector<double>& y)>;

enum class Orientation : std::uint8_t { as_stored, transposed };

/// Copies sparse features to the backend, for KokkosKernels. A transpose is stored as a matrix of
/// its own, since a transposed product would add atomically, in no fixed order. Throws an Error, on
/// this rank alone, beyond 2^31 entries.
SparseProduct make_sparse_product(const ExecutionSpace& space, const Dataset& data,
                                  Orientation orientation);

} // namespace talus::logreg
