#pragma once

#include "blas/gemm.hpp"

// The library that may stand in for KokkosKernels: oneDNN, cuBLAS, or none. A build has one of
// their source files, which also defines `can_round`.
namespace talus::blas {

/// Some rows or columns of a Matrix.
template <class T>
using Part = Kokkos::View<T**, Kokkos::LayoutRight, MemorySpace, Kokkos::MemoryUnmanaged>;

struct Factor {
  Part<float> stored;
  bool transposed;
};

/// Whether `multiply_by_back_end` is for this `rounding`.
bool back_end_takes(Rounding rounding);

/// c = a b. Within a parallel region, only the calling thread works.
void multiply_by_back_end(const ExecutionSpace& space, const Factor& a, const Factor& b,
                          const Part<float>& c, Rounding rounding);

} // namespace talus::blas
