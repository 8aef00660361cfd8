#include "core/vectors.hpp"

#include "core/spans.hpp"

#include <array>
#include <numeric>

namespace talus::detail {
namespace {

constexpr std::int64_t span_length = 8192;

template <class Body>
void for_all(const char* label, const ExecutionSpace& space, std::size_t size, const Body& body) {
  const auto count = static_cast<std::int64_t>(size);
  if (host_backend && count <= span_length)
    body(0, count);
  else
    for_each_span(label, space, count, span_length, body);
}

struct Combine {
  double* result;
  double a;
  const double* x;
  double b;
  const double* y;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const Combine c = *this; // a local copy cannot alias the arrays
    for (std::int64_t i = begin; i < end; ++i)
      c.result[i] = c.a * c.x[i] + c.b * c.y[i];
  }
};

struct Multiply {
  double* result;
  const double* x;
  const double* y;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t i = begin; i < end; ++i)
      result[i] = x[i] * y[i];
  }
};

struct DotOfSpan {
  double* sums;
  const double* x;
  const double* y;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    constexpr int lanes = 16;
    double partial[lanes] = {};
    double sum = 0;
    std::int64_t i = begin;
    for (; i + lanes <= end; i += lanes)
      for (int lane = 0; lane < lanes; ++lane)
        partial[lane] += x[i + lane] * y[i + lane];
    for (; i < end; ++i)
      sum += x[i] * y[i];
    for (const double value : partial)
      sum += value;
    sums[begin / span_length] = sum;
  }
};

} // namespace

void combine(const ExecutionSpace& space, const Vector<double>& result, double a,
             const Vector<const double>& x, double b, const Vector<const double>& y) {
  for_all("talus::core::combine", space, result.size(),
          Combine{result.data(), a, x.data(), b, y.data()});
}

void multiply(const ExecutionSpace& space, const Vector<double>& result,
              const Vector<const double>& x, const Vector<const double>& y) {
  for_all("talus::core::multiply", space, result.size(),
          Multiply{result.data(), x.data(), y.data()});
}

double dot(const ExecutionSpace& space, const Vector<const double>& x,
           const Vector<const double>& y) {
  constexpr const char* label = "talus::core::dot";
  const auto count = static_cast<std::int64_t>(x.size());
  if (host_backend) {
    std::vector<double> sums(count / span_length + 1);
    for_all(label, space, x.size(), DotOfSpan{sums.data(), x.data(), y.data()});
    fence(space);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }
  double total = 0;
  Kokkos::parallel_reduce(
      label, Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>(space, 0, count),
      KOKKOS_LAMBDA(std::int64_t i, double& sum) { sum += x(i) * y(i); }, total);
  return total;
}

} // namespace talus::detail
