#pragma once

#include <talus/core/views.hpp>

namespace talus::blas {

/// c = op(a) op(b), through KokkosKernels. Each op is "N" or "T". An empty product gives zeros.
/// T is float or double.
template <class T>
void multiply(const ExecutionSpace& space, const char* op_a, const Matrix<T>& a, const char* op_b,
              const Matrix<T>& b, const Matrix<T>& c);

} // namespace talus::blas
