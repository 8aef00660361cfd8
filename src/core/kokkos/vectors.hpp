#pragma once

#include <talus/core/views.hpp>

// Arithmetic on vectors of one length. Unlike a BLAS's, it gives the same bits on any number of
// threads, and launches nothing on a CPU for a short vector. A result may be one of the operands.
namespace talus {

template <class T>
Vector<T> part_of(const Vector<T>& whole, std::size_t first, std::size_t count) {
  KOKKOS_EXPECTS(first + count <= whole.size());
  return Kokkos::subview(whole, std::pair(first, first + count));
}

/// result = a x + b y
void combine(const ExecutionSpace& space, const Vector<double>& result, double a,
             const Vector<const double>& x, double b, const Vector<const double>& y);

/// result = a x
inline void scale(const ExecutionSpace& space, const Vector<double>& result, double a,
                  const Vector<const double>& x) {
  combine(space, result, a, x, 0, x);
}

/// result = x y, element by element
void multiply(const ExecutionSpace& space, const Vector<double>& result,
              const Vector<const double>& x, const Vector<const double>& y);

double dot(const ExecutionSpace& space, const Vector<const double>& x,
           const Vector<const double>& y);

// With these, a chain of dot products stays in the backend's memory, and the host waits for none.

/// result(0) = x . y
void start_dot(const ExecutionSpace& space, const Vector<double>& result,
               const Vector<const double>& x, const Vector<const double>& y);

/// plus / divisor - minus / divisor, of numbers in the backend's memory.
struct DifferenceOfQuotients {
  const double* plus;
  const double* minus;
  double divisor;
};

/// x += b y
void add_multiple(const ExecutionSpace& space, const Vector<double>& x, DifferenceOfQuotients b,
                  const Vector<const double>& y);

/// x += b y, and then result(0) = x . z, in one pass. `b` must not be made of `result`.
void add_multiple_and_dot(const ExecutionSpace& space, const Vector<double>& x,
                          DifferenceOfQuotients b, const Vector<const double>& y,
                          const Vector<double>& result, const Vector<const double>& z);

} // namespace talus
