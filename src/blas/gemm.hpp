#pragma once

#include <talus/core/views.hpp>

namespace talus::blas {

/// c = op(a) op(b), through KokkosKernels. Each op is "N" or "T". An empty product gives zeros.
void multiply(const ExecutionSpace& space, const char* op_a, const Matrix<float>& a,
              const char* op_b, const Matrix<float>& b, const Matrix<float>& c);

} // namespace talus::blas
