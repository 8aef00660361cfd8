#include "mf/solvers/als/ordered_sums.hpp"

#include "core/kokkos/profiling.hpp"
#include "mf/layout/row_layout.hpp"

#include <talus/core/error.hpp>

#include <bit>

namespace talus::mf {
namespace {

/// The power of two by which `count` terms of up to `largest` can be cut to whole numbers and
/// summed in 64 bits. Such a sum does not depend on its order.
double fixed_point_scale(double largest, std::int64_t count) {
  return std::ldexp(1.0, 60 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) -
                             std::ilogb(std::max(largest, 1e-200)));
}

template <class Scalar>
struct LargestSize {
  const Scalar* values;

  KOKKOS_FUNCTION void operator()(std::int64_t line, Scalar& largest) const {
    constexpr int length = RowLayout::line_bytes / sizeof(Scalar);
    for (int f = 0; f < length; ++f) {
      const Scalar size = std::fabs(values[line * length + f]);
      largest = size > largest ? size : largest;
    }
  }
};

} // namespace

double ordered_sum(const Communicator& comm, const std::vector<double>& values,
                   std::int64_t count) {
  double largest = 0;
  for (const double value : values)
    largest = std::isfinite(value) ? std::max(largest, std::fabs(value)) : HUGE_VAL;
  if (largest = comm.max(largest); std::isinf(largest))
    return largest;
  const double scale = fixed_point_scale(largest, count);
  std::int64_t sum = 0;
  for (const double value : values)
    sum += static_cast<std::int64_t>(value * scale);
  return static_cast<double>(comm.sum(sum)) / scale;
}

template <class Scalar>
double largest_element(const Context& context, const Matrix<Scalar>& records) {
  Scalar largest = 0;
  Kokkos::parallel_reduce(
      "talus::mf::largest",
      Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>(
          context.space(), 0, records.size() * sizeof(Scalar) / RowLayout::line_bytes),
      LargestSize<Scalar>{records.data()}, Kokkos::Max<Scalar>(largest));
  const double bound = communicator_of(context).max(std::max(0.0, double{largest}));
  if (!(bound < 1e15))
    throw Error("training diverged, since the factors have grown without bound; raise `.lambda`");
  return bound;
}

template <class Scalar>
std::vector<double> gram_of(const Context& context, AlsKernels<Scalar>& kernels,
                            const Matrix<Scalar>& records, std::int64_t count) {
  const Communicator& comm = communicator_of(context);
  const ProfilingRegion region("talus::mf::gram");
  const double bound = largest_element(context, records);
  const double scale = fixed_point_scale(bound * bound, count);
  std::vector<std::int64_t> sums = kernels.gram(records, scale);
  comm.sum_each(sums);
  std::vector<double> matrix(sums.size());
  std::ranges::transform(sums, matrix.begin(),
                         [&](std::int64_t sum) { return static_cast<double>(sum) / scale; });
  return matrix;
}

template double largest_element(const Context&, const Matrix<float>&);
template double largest_element(const Context&, const Matrix<double>&);
template std::vector<double> gram_of(const Context&, AlsKernels<float>&, const Matrix<float>&,
                                     std::int64_t);
template std::vector<double> gram_of(const Context&, AlsKernels<double>&, const Matrix<double>&,
                                     std::int64_t);

} // namespace talus::mf
