#include "support/fixtures.hpp"

#include "train/moments.hpp"

#include <random>
#include <set>

namespace talus::test {
namespace {

using ColumnStatistics = Parallel;

// Indicators alone take one pass, and so many rows take several slabs.
TEST_F(ColumnStatistics, OfSparseRowsAreThoseOfTheirDenseColumns) {
  constexpr int rows = 120'000;
  constexpr int width = 5;
  for (const bool varies : {false, true}) {
    std::mt19937 random(1);
    std::vector<std::array<double, width>> all(rows);
    std::vector<double> weights(rows);
    for (int i = 0; i < rows; ++i) {
      const double x = std::normal_distribution<>()(random);
      all[i] = {0, 7, x > 0.5 ? 1.0 : 0.0, x > 0 ? -2.0 : 0.0, varies && x > -1 ? x + 1e3 : 0.0};
      weights[i] = i % 2 == 0 ? 0.5 : 1.5;
    }
    const Range own = comm.share(rows);
    std::vector<std::int64_t> offsets{0};
    std::vector<std::int32_t> indices;
    std::vector<double> values;
    for (std::int64_t i = own.begin; i < own.end; ++i, offsets.push_back(std::ssize(values)))
      for (int j = 0; j < width; ++j)
        if (all[i][j] != 0) {
          indices.push_back(j);
          values.push_back(all[i][j]);
        }
    const SparseRows sparse{width, HostVector<std::int64_t>(offsets.data(), offsets.size()),
                            HostVector<std::int32_t>(indices.data(), indices.size()),
                            HostVector<double>(values.data(), values.size())};
    const train::ColumnStatistics statistics(comm, sparse,
                                             std::span(weights).subspan(own.begin, own.size()));
    const train::Moments moments = statistics.moments();
    const std::vector<train::Support> supports = statistics.supports();
    for (int j = 0; j < width; ++j) {
      const auto mean_of = [&](auto term) {
        long double sum = 0;
        for (int i = 0; i < rows; ++i)
          sum += weights[i] * term(all[i][j]);
        return static_cast<double>(sum / rows);
      };
      const double mean = mean_of([](double x) { return x; });
      const double variance = mean_of([&](double x) { return (x - mean) * (x - mean); });
      std::set<double> seen;
      for (const auto& row : all)
        seen.insert(row[j]);
      EXPECT_NEAR(moments.means[j], mean, 1e-9);
      EXPECT_NEAR(moments.variances[j], variance, 1e-9 * variance);
      EXPECT_EQ(std::pair(supports[j].low, supports[j].high),
                std::pair(*seen.begin(), *seen.rbegin()));
      EXPECT_EQ(supports[j].is_indicator, seen.size() == 2);
      EXPECT_NEAR(supports[j].nonzero_share, mean_of([](double x) { return x != 0 ? 1 : 0; }),
                  1e-12);
    }
  }
}

} // namespace
} // namespace talus::test
