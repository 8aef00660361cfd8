#pragma once

#include <talus/io/dataset.hpp>

#include <cmath>
#include <random>
#include <span>
#include <vector>

namespace talus::test {

/// A small problem that every rank has whole, with the plain formulas.
struct Problem {
  int rows;
  int columns;
  std::vector<double> x;
  std::vector<double> y;

  /// Half of the features are zero, and the rest are all 1 if `binary`.
  Problem(int rows, int columns, bool binary = false) : rows(rows), columns(columns) {
    std::mt19937 random(rows + columns);
    std::normal_distribution<> normal;
    for (int i = 0; i < rows; ++i) {
      double score = 0.5 + normal(random);
      for (int j = 0; j < columns; ++j) {
        const double value = binary ? 1 : normal(random);
        score += x.emplace_back(random() % 2 == 0 ? value : 0) * (j % 3 - 1);
      }
      y.push_back(score > 0 ? 1 : -1);
    }
  }

  /// `point` ends in the intercept.
  long double score(int row, const double* point) const {
    long double sum = point[columns];
    for (int j = 0; j < columns; ++j)
      sum += x[row * columns + j] * point[j];
    return sum;
  }

  double summed_loss(const double* point) const {
    long double sum = 0;
    for (int i = 0; i < rows; ++i)
      sum += std::log1p(std::exp(-y[i] * score(i, point)));
    return static_cast<double>(sum);
  }

  std::vector<double> summed_gradient(const double* point) const {
    std::vector<double> sum(columns + 1);
    for (int i = 0; i < rows; ++i) {
      const auto slope = static_cast<double>(-y[i] / (1 + std::exp(y[i] * score(i, point))));
      for (int j = 0; j <= columns; ++j)
        sum[j] += slope * (j < columns ? x[i * columns + j] : 1);
    }
    return sum;
  }

  /// The rows from `begin` up to `end`.
  Dataset dataset(bool sparse, int begin, int end) const {
    const HostVector<double> labels("talus::test::labels", end - begin);
    std::copy(y.begin() + begin, y.begin() + end, labels.data());
    const std::span own(x.begin() + begin * columns, x.begin() + end * columns);
    if (!sparse) {
      const HostMatrix<double> dense("talus::test::features", end - begin, columns);
      std::ranges::copy(own, dense.data());
      return {dense, labels};
    }
    const auto entries = own.size() - std::ranges::count(own, 0);
    const SparseRows features{columns,
                              HostVector<std::int64_t>("talus::test::offsets", end - begin + 1),
                              HostVector<std::int32_t>("talus::test::indices", entries),
                              HostVector<double>("talus::test::values", entries)};
    int k = 0;
    for (int at = 0; at < std::ssize(own); ++at) {
      if (own[at] != 0) {
        features.indices(k) = at % columns;
        features.values(k++) = own[at];
      }
      features.offsets(at / columns + 1) = k;
    }
    return {features, labels};
  }
};

} // namespace talus::test
