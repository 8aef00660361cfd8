#include "core/kokkos/vectors.hpp"

#include "core/kokkos/spans.hpp"

#include <array>
#include <numeric>

namespace talus {
namespace {

constexpr std::int64_t span_length = 8192;

template <class Body>
void for_all(const char* label, const ExecutionSpace& space, std::size_t size, const Body& body) {
  const auto count = static_cast<std::int64_t>(size);
  if (host_launches && count <= span_length)
    body(0, count);
  else
    for_each_span(label, space, count, {span_length}, body);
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

struct CombineByQuotients {
  Combine combine;
  DifferenceOfQuotients b;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    Combine with_b = combine;
    with_b.b = *b.plus / b.divisor - *b.minus / b.divisor;
    with_b(begin, end);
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

struct NoUpdate {
  KOKKOS_FUNCTION void operator()(std::int64_t, std::int64_t) const {}
};

/// A dot product, each of whose spans is first brought up to date.
template <class Update>
struct Dot {
  Update update;
  const double* x;
  const double* y;

  KOKKOS_FUNCTION void operator()(std::int64_t i, double& sum) const {
    update(i, i + 1);
    sum += x[i] * y[i];
  }
};

template <class Update>
struct DotOfSpan {
  Dot<Update> dot;
  double* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    constexpr int lanes = 16;
    dot.update(begin, end);
    double partial[lanes] = {};
    double sum = 0;
    std::int64_t i = begin;
    for (; i + lanes <= end; i += lanes)
      for (int lane = 0; lane < lanes; ++lane)
        partial[lane] += dot.x[i + lane] * dot.y[i + lane];
    for (; i < end; ++i)
      sum += dot.x[i] * dot.y[i];
    for (const double value : partial)
      sum += value;
    sums[begin / span_length] = sum;
  }
};

/// Leaves the sum in `result`: a number, which makes the host wait, or else a View of one.
template <class Update, class Result>
void reduce(const ExecutionSpace& space, std::size_t size, const Dot<Update>& dot,
            Result&& result) {
  if constexpr (host_launches) {
    std::vector<double> sums(size / span_length + 1);
    for_all("talus::core::dot", space, size, DotOfSpan<Update>{dot, sums.data()});
    if (sums.size() > 1)
      fence(space);
    const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
    if constexpr (std::is_same_v<Result, double&>)
      result = total;
    else
      result() = total;
  } else {
    using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;
    Kokkos::parallel_reduce("talus::core::dot", Policy(space, 0, size), dot, result);
  }
}

} // namespace

void combine(const ExecutionSpace& space, const Vector<double>& result, double a,
             const Vector<const double>& x, double b, const Vector<const double>& y) {
  KOKKOS_EXPECTS(x.size() == result.size() && y.size() == result.size());
  for_all("talus::core::combine", space, result.size(),
          Combine{result.data(), a, x.data(), b, y.data()});
}

void multiply(const ExecutionSpace& space, const Vector<double>& result,
              const Vector<const double>& x, const Vector<const double>& y) {
  KOKKOS_EXPECTS(x.size() == result.size() && y.size() == result.size());
  for_all("talus::core::multiply", space, result.size(),
          Multiply{result.data(), x.data(), y.data()});
}

double dot(const ExecutionSpace& space, const Vector<const double>& x,
           const Vector<const double>& y) {
  KOKKOS_EXPECTS(x.size() == y.size());
  double total = 0;
  reduce(space, x.size(), Dot<NoUpdate>{{}, x.data(), y.data()}, total);
  return total;
}

void start_dot(const ExecutionSpace& space, const Vector<double>& result,
               const Vector<const double>& x, const Vector<const double>& y) {
  KOKKOS_EXPECTS(x.size() == y.size() && result.size() > 0);
  reduce(space, x.size(), Dot<NoUpdate>{{}, x.data(), y.data()}, Kokkos::subview(result, 0));
}

void add_multiple(const ExecutionSpace& space, const Vector<double>& x, DifferenceOfQuotients b,
                  const Vector<const double>& y) {
  KOKKOS_EXPECTS(x.size() == y.size());
  for_all("talus::core::combine", space, x.size(),
          CombineByQuotients{{x.data(), 1, x.data(), 0, y.data()}, b});
}

void add_multiple_and_dot(const ExecutionSpace& space, const Vector<double>& x,
                          DifferenceOfQuotients b, const Vector<const double>& y,
                          const Vector<double>& result, const Vector<const double>& z) {
  KOKKOS_EXPECTS(x.size() == y.size() && x.size() == z.size() && result.size() > 0);
  const CombineByQuotients update{{x.data(), 1, x.data(), 0, y.data()}, b};
  reduce(space, x.size(), Dot<CombineByQuotients>{update, x.data(), z.data()},
         Kokkos::subview(result, 0));
}

} // namespace talus
