#include "optim/clipping.hpp"

#include "core/kokkos/spans.hpp"

#include <cmath>

namespace talus::optim {
namespace {

constexpr std::int64_t clipping_span = host_launches ? 1024 : 1;

/// In double precision, since a gradient that needs clipping may have squares beyond a float's
/// range.
struct SumSquares {
  const float* values;
  std::int64_t count;

  KOKKOS_FUNCTION void operator()(std::int64_t span, double& sum) const {
    constexpr int lanes = host_launches ? 16 : 1;
    const std::int64_t end =
        (span + 1) * clipping_span < count ? (span + 1) * clipping_span : count;
    double partial[lanes] = {};
    std::int64_t i = span * clipping_span;
    for (; i + lanes <= end; i += lanes)
      for (int lane = 0; lane < lanes; ++lane)
        partial[lane] += double{values[i + lane]} * values[i + lane];
    for (; i < end; ++i)
      sum += double{values[i]} * values[i];
    for (const double part : partial)
      sum += part;
  }
};

struct ScaleDown {
  float* values;
  float factor;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const ScaleDown own = *this; // a local copy cannot alias the array
    for (std::int64_t i = begin; i < end; ++i)
      own.values[i] *= own.factor;
  }
};

} // namespace

void clip_gradient(const ExecutionSpace& space, const std::vector<Vector<float>>& parts,
                   double limit, const std::function<double(double)>& sum_over_ranks) {
  static const std::string label = "talus::optim::clip";
  using Spans = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;
  double squares = 0;
  for (const Vector<float>& part : parts) {
    const auto count = static_cast<std::int64_t>(part.size());
    double sum = 0;
    Kokkos::parallel_reduce(label, Spans(space, 0, divide_up(count, clipping_span)),
                            SumSquares{part.data(), count}, sum);
    squares += sum;
  }
  const double norm = std::sqrt(sum_over_ranks(squares));
  if (norm > limit)
    for (const Vector<float>& part : parts)
      for_each_span(label, space, static_cast<std::int64_t>(part.size()), {clipping_span},
                    ScaleDown{part.data(), static_cast<float>(limit / norm)});
}

} // namespace talus::optim
