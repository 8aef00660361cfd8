#pragma once

#include <talus/core/views.hpp>

namespace talus::blas {

/// What the factors of a product of floats may be rounded to. Its sums stay in single precision.
enum class Rounding : std::uint8_t { none, bf16, tf32 };

/// Whether this build and machine make use of it. If not, nothing is rounded.
bool can_round(Rounding rounding);

/// c = op(a) op(b), by default through KokkosKernels. Each op is "N" or "T". An empty product gives
/// zeros. T is float or double.
template <class T>
void multiply(const ExecutionSpace& space, const char* op_a, const Matrix<T>& a, const char* op_b,
              const Matrix<T>& b, const Matrix<T>& c, Rounding rounding = Rounding::none);

} // namespace talus::blas
