#include "train/moments.hpp"

#include "data/samples/gaps.hpp"

#include <set>

namespace talus::train {

Moments moments_of(const Communicator& comm, const data::Features& columns, Rounding rounding,
                   std::span<const double> weights) {
  const std::int64_t own = std::max<std::int64_t>(0, data::rows_of(columns));
  const auto rows = static_cast<double>(comm.sum(own));
  const auto means_of = [&](auto term) {
    std::vector<double> sums(data::columns_of(columns));
    data::for_each_value(
        columns, {0, own}, [&](std::int64_t row, std::int64_t column, double value) {
          sums[column] += term(value, column) * (weights.empty() ? 1 : weights[row]);
        });
    comm.sum_each(sums);
    for (double& sum : sums)
      sum /= rows;
    return sums;
  };
  std::vector<double> means = means_of([](double x, std::int64_t) { return x; });
  if (rounding == Rounding::to_float)
    for (double& mean : means)
      mean = static_cast<float>(mean);
  std::vector<double> variances =
      means_of([&](double x, std::int64_t j) { return (x - means[j]) * (x - means[j]); });
  if (std::holds_alternative<SparseRows>(columns)) {
    const std::vector<double> stored = means_of([](double, std::int64_t) { return 1.0; });
    for (std::size_t j = 0; j < means.size(); ++j)
      variances[j] += std::max(0.0, 1 - stored[j]) * means[j] * means[j];
  }
  return {std::move(means), std::move(variances)};
}

std::vector<Support> supports_of(const Communicator& comm, const data::Features& columns,
                                 std::span<const double> weights) {
  const std::int64_t own = std::max<std::int64_t>(0, data::rows_of(columns));
  const auto rows = static_cast<double>(comm.sum(own));
  const auto ranges = data::feature_ranges(comm, columns);
  const std::size_t width = ranges.size();
  std::vector<double> stored(width);
  std::vector<double> inner(width);
  std::vector<double> nonzero(width);
  data::for_each_value(columns, {0, own}, [&](std::int64_t row, std::int64_t j, double value) {
    const double weight = weights.empty() ? 1 : weights[row];
    stored[j] += 1;
    inner[j] += std::min(value - ranges[j].first, ranges[j].second - value) > 0 ? 1 : 0;
    nonzero[j] += value == 0 ? 0 : weight;
  });
  for (std::vector<double>* counts : {&stored, &inner, &nonzero})
    comm.sum_each(*counts);
  std::vector<Support> supports(width);
  for (std::size_t j = 0; j < width; ++j) {
    std::set<double> ends;
    if (stored[j] > 0)
      ends = {ranges[j].first, ranges[j].second};
    if (stored[j] < rows || ends.empty())
      ends.insert(0);
    supports[j] = {*ends.begin(), *ends.rbegin(), nonzero[j] / rows,
                   ends.size() == 2 && inner[j] == 0};
  }
  return supports;
}

} // namespace talus::train
