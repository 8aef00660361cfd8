#pragma once

#include <talus/io/dataset.hpp>

#include <cmath>

namespace talus::logreg {

/// Rows as the kernels see them. A point has a weight for each column, and then the intercept.
/// With more than two classes, it has such a block for each.
struct DeviceRows {
  std::int64_t count = 0;
  std::int64_t columns = 0;
  bool sparse = false;
  Matrix<const double> dense;
  Vector<const std::int64_t> offsets;
  Vector<const std::int32_t> indices;
  Vector<const double> values;  ///< empty if they are all 1
  Vector<const double> signs;   ///< the labels, as -1 and 1, or else as class numbers
  Vector<const double> weights; ///< empty if they are all 1

  /// On a CPU, it shares the Views of `data`.
  static DeviceRows of(const ExecutionSpace& space, const Dataset& data);

  std::int64_t entries_per_row() const { return entries() / (count + 1) + 1; }
  std::int64_t entries() const {
    return static_cast<std::int64_t>(sparse ? indices.size() : dense.size());
  }

  KOKKOS_FUNCTION std::int64_t length(std::int64_t row) const {
    return sparse ? offsets(row + 1) - offsets(row) : columns;
  }
  KOKKOS_FUNCTION std::int64_t column(std::int64_t row, std::int64_t k) const {
    return sparse ? indices(offsets(row) + k) : k;
  }
  KOKKOS_FUNCTION double value(std::int64_t row, std::int64_t k) const {
    if (!sparse)
      return dense(row, k);
    return values.size() == 0 ? 1 : values(offsets(row) + k);
  }

  KOKKOS_FUNCTION double weight(std::int64_t row) const {
    return weights.size() == 0 ? 1 : weights(row);
  }

  /// The log odds of a row. Columns that `point` lacks count as zeros.
  KOKKOS_FUNCTION double score(std::int64_t row, const Vector<const double>& point) const {
    const auto weights = static_cast<std::int64_t>(point.size()) - 1;
    double sum = point(weights);
    for (std::int64_t k = 0; k < length(row); ++k)
      if (const std::int64_t j = column(row, k); j < weights)
        sum += value(row, k) * point(j);
    return sum;
  }
};

/// One row's log loss is `hinge` + log(1 + `tail`), and `slope` is its derivative by the score.
/// Nothing overflows, whatever the score.
struct RowLoss {
  double hinge;
  double tail;
  double slope;

  KOKKOS_FUNCTION RowLoss(double sign, double score)
      : RowLoss(sign, score, std::exp(-std::fabs(score))) {}
  KOKKOS_FUNCTION RowLoss(double sign, double score, double tail)
      : hinge(0.5 * (std::fabs(score) - sign * score)), tail(tail),
        slope(-sign * (sign * score > 0 ? tail : 1) / (1 + tail)) {}

  KOKKOS_FUNCTION double value() const { return hinge + std::log1p(tail); }
};

/// Sums log losses with one logarithm for hundreds of rows, as that of a product.
class LossSum {
public:
  KOKKOS_FUNCTION void add(const RowLoss& loss, double weight) {
    if (weight != 1) {
      sum_ += weight * loss.value();
      return;
    }
    sum_ += loss.hinge;
    product_ *= 1 + loss.tail;
    if (product_ > 1e300) {
      sum_ = total();
      product_ = 1;
    }
  }

  KOKKOS_FUNCTION double total() const { return sum_ + std::log(product_); }

private:
  double sum_ = 0;
  double product_ = 1;
};

/// The `score` of each row.
HostVector<double> scores_of(const ExecutionSpace& space, const DeviceRows& rows,
                             const Vector<const double>& point);

} // namespace talus::logreg
