#pragma once

#include <talus/core/views.hpp>

// The products for which KokkosKernels would pass over GEMM on a device, even a vendor's. Its
// kernel for a small a^T b adds atomically, so the sums would change from run to run. On a CPU
// device, both that and its GEMV take seconds for a tiny product.
namespace talus::blas {

template <class T>
bool is_narrow(bool transposed, const Matrix<T>& c) {
  return transposed ? c.size() < 100 : c.extent(1) == 1;
}

/// c = a b or c = a^T b, whose sums have a fixed order. None of them may be empty.
template <class T>
void multiply_narrow(const ExecutionSpace& space, bool transposed, const Matrix<T>& a,
                     const Matrix<T>& b, const Matrix<T>& c);

} // namespace talus::blas
