#include "logreg/training/test_measure.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/sort.hpp"
#include "logreg/kernels/rows.hpp"
#include "logreg/kernels/softmax.hpp"
#include "logreg/metrics.hpp"
#include "logreg/model_data.hpp"

namespace talus::logreg {
namespace {

struct SignedScore {
  double sign;
  double score;
  double weight;
};

struct NegativesFirst {
  KOKKOS_FUNCTION bool operator()(SignedScore a, SignedScore b) const {
    return a.sign != b.sign ? a.sign < b.sign : a.score < b.score;
  }
};

struct ScoreWithSign {
  DeviceRows rows;
  Vector<const double> point;
  SignedScore* scores;

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t /*end*/) const {
    const double score = rows.score(row, point);
    // A NaN cannot be sorted.
    scores[row] = {rows.signs(row), std::isnan(score) ? HUGE_VAL : score, rows.weight(row)};
  }
};

/// Over scores in the order of `NegativesFirst`.
struct SumMetrics {
  enum Sum : std::uint8_t { loss, correct, ordered_pairs, not_finite, sum_count };
  using value_type = double[]; // NOLINT(readability-identifier-naming): Kokkos asks for it

  const SignedScore* scores;
  std::int64_t negatives;
  unsigned value_count = sum_count;

  KOKKOS_FUNCTION void operator()(std::int64_t row, value_type sums) const {
    const double score = scores[row].score;
    const bool positive = row >= negatives;
    sums[loss] += scores[row].weight * RowLoss(scores[row].sign, score).value();
    sums[correct] += (score > 0) == positive ? 1 : 0;
    sums[not_finite] += std::isfinite(score) ? 0 : 1;
    if (!positive)
      return;
    const std::int64_t below =
        partition_point(0, negatives, [&](std::int64_t i) { return scores[i].score < score; });
    const std::int64_t not_above =
        partition_point(below, negatives, [&](std::int64_t i) { return scores[i].score <= score; });
    sums[ordered_pairs] += static_cast<double>(below + not_above) / 2;
  }
};

class DeviceMeasure {
public:
  DeviceMeasure(const ExecutionSpace& space, const Dataset& test,
                const HostVector<const double>& signs)
      : space_(space), rows_(DeviceRows::of(space, test)), source_(test.source),
        negatives_(std::count(signs.data(), signs.data() + signs.size(), -1)),
        scores_(allocate<Vector<SignedScore>>(space, "talus::logreg::scores", rows_.count)),
        spare_(allocate<Vector<SignedScore>>(space, "talus::logreg::scores", rows_.count)) {}

  Metrics operator()(const Vector<const double>& point) {
    for_each_span("talus::logreg::score", space_, rows_.count, {1, rows_.entries_per_row()},
                  ScoreWithSign{rows_, point, scores_.data()});
    stable_sort(space_, scores_, spare_, NegativesFirst{});
    std::array<double, SumMetrics::sum_count> sums{};
    Kokkos::parallel_reduce("talus::logreg::metrics",
                            Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>(
                                space_, 0, rows_.count),
                            SumMetrics{scores_.data(), negatives_},
                            HostVector<double>(sums.data(), sums.size()));
    fence(space_);
    if (sums[SumMetrics::not_finite] > 0)
      fail_on_scores(source_);
    const auto rows = static_cast<double>(rows_.count);
    const double pairs = static_cast<double>(negatives_) * (rows - static_cast<double>(negatives_));
    return {sums[SumMetrics::loss] / rows, sums[SumMetrics::correct] / rows,
            pairs > 0 ? std::optional(sums[SumMetrics::ordered_pairs] / pairs) : std::nullopt};
  }

private:
  ExecutionSpace space_;
  DeviceRows rows_;
  std::string source_;
  std::int64_t negatives_;
  Vector<SignedScore> scores_;
  Vector<SignedScore> spare_;
};

} // namespace

TestMeasure make_test_measure(const Context& context, const Dataset& test) {
  const HostVector<const double> weights = test.weights.value_or(HostVector<double>());
  const HostVector<const double> signs = test.labels.value_or(HostVector<double>());
  if (traits_of(context).teams)
    return DeviceMeasure(context.space(), test, signs);
  return [alone = Context(MPI_COMM_SELF, context.space()),
          rows = DeviceRows::of(context.space(), test), signs, weights,
          source = test.source](const Vector<const double>& point) {
    const HostVector<double> scores = scores_of(alone.space(), rows, point);
    require_finite_scores(scores, source);
    return measure_scores(communicator_of(alone), scores, signs, weights);
  };
}

TestMeasure make_softmax_measure(const Context& context, const Dataset& test, std::int64_t columns,
                                 int classes) {
  return
      [softmax = Softmax(context, test, columns, classes), rows = static_cast<double>(test.rows()),
       source = test.source](const Vector<const double>& point) mutable {
        const auto [loss, correct] = softmax.measure(point);
        if (!std::isfinite(loss))
          fail_on_scores(source);
        return Metrics{loss / rows, correct / rows, std::nullopt};
      };
}

} // namespace talus::logreg
