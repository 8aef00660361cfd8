#include "train/moments.hpp"

#include "data/samples/column_totals.hpp"

#include <cmath>

namespace talus::train {
namespace {

struct Totals {
  double sum = 0;
  double stored = 0;
  double nonzero = 0;
  double count = 0;
  double high = -HUGE_VAL;
  double negated_low = -HUGE_VAL;

  // A NaN loses every comparison.
  void operator+=(const Totals& other) {
    sum += other.sum;
    stored += other.stored;
    nonzero += other.nonzero;
    count += other.count;
    high = other.high > high ? other.high : high;
    negated_low = other.negated_low > negated_low ? other.negated_low : negated_low;
  }
};

} // namespace

ColumnStatistics::ColumnStatistics(const Communicator& comm, data::Features columns,
                                   std::span<const double> weights)
    : comm_(comm), columns_(std::move(columns)), weights_(weights),
      rows_(static_cast<double>(comm.sum(std::max<std::int64_t>(0, data::rows_of(columns_))))) {
  const auto totals = data::column_totals<Totals>(
      columns_, [weights](Totals& own, std::int64_t row, std::int64_t, double value) {
        const double weight = weights.empty() ? 1 : weights[row];
        own += {weight * value, weight, value == 0 ? 0 : weight, 1, value, -value};
      });
  comm.sum_each(sums_ = data::each_of(totals, &Totals::sum));
  comm.sum_each(stored_ = data::each_of(totals, &Totals::stored));
  comm.sum_each(nonzero_ = data::each_of(totals, &Totals::nonzero));
  comm.sum_each(counts_ = data::each_of(totals, &Totals::count));
  comm.max_each(highs_ = data::each_of(totals, &Totals::high));
  comm.max_each(negated_lows_ = data::each_of(totals, &Totals::negated_low));
  for (std::size_t j = 0; j < totals.size(); ++j)
    varies_ = varies_ || highs_[j] > -negated_lows_[j];
}

template <class Term>
std::vector<double> ColumnStatistics::sums_of(Term term) const {
  std::vector<double> sums(sums_.size());
  if (!varies_) {
    for (std::size_t j = 0; j < sums.size(); ++j)
      sums[j] = counts_[j] > 0 ? term(stored_[j], j, highs_[j]) : 0;
    return sums;
  }
  sums = data::column_totals<double>(
      columns_, [&](double& sum, std::int64_t row, std::int64_t j, double value) {
        sum += term(weights_.empty() ? 1 : weights_[row], j, value);
      });
  comm_.sum_each(sums);
  return sums;
}

std::vector<double> ColumnStatistics::means() const {
  std::vector<double> means = sums_;
  for (double& mean : means)
    mean /= rows_;
  return means;
}

Moments ColumnStatistics::moments(Rounding rounding) const {
  std::vector<double> means = this->means();
  if (rounding == Rounding::to_float)
    for (double& mean : means)
      mean = static_cast<float>(mean);
  std::vector<double> variances = sums_of([&](double weight, std::size_t j, double value) {
    return weight * (value - means[j]) * (value - means[j]);
  });
  for (std::size_t j = 0; j < means.size(); ++j) {
    const double left_out = counts_[j] < rows_ ? std::max(0.0, rows_ - stored_[j]) : 0;
    variances[j] = (variances[j] + left_out * means[j] * means[j]) / rows_;
  }
  return {std::move(means), std::move(variances)};
}

std::vector<Support> ColumnStatistics::supports() const {
  const std::vector<double> inner = sums_of([&](double, std::size_t j, double value) {
    return value < highs_[j] && -value < negated_lows_[j] ? 1.0 : 0.0;
  });
  std::vector<Support> supports(inner.size());
  for (std::size_t j = 0; j < inner.size(); ++j) {
    const double low = -negated_lows_[j];
    const double high = highs_[j];
    const bool adds_zero = (counts_[j] < rows_ || counts_[j] == 0) && low != 0 && high != 0;
    const int ends = (low < high ? 1 : 0) + (low <= high ? 1 : 0) + (adds_zero ? 1 : 0);
    supports[j] = {adds_zero ? std::min(0.0, low) : low, adds_zero ? std::max(0.0, high) : high,
                   nonzero_[j] / rows_, ends == 2 && inner[j] == 0};
  }
  return supports;
}

} // namespace talus::train
