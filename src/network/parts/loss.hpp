#pragma once

#include "network/parts/batch.hpp"
#include <talus/network/logarithm.hpp>

#include <talus/network/forward.hpp>

namespace talus::network {

/// The loss of each row of a batch.
struct RowLoss {
  Loss kind;
  /// Of all this rank's samples. A class is its number. Without columns, there is no loss.
  Matrix<const float> targets;
  Standardization scaling;
  /// Of each sample, or of each of its labels, with a mean of 1. Empty if all count the same.
  Matrix<const float> weights;
  float factor;
  /// Row r adds its weighted loss to column 0, and 1 to column 1 if all its classes are right. The
  /// squared loss adds that of output k to column 2 + k too.
  Matrix<double> totals;
  /// So many last columns of the targets are derivatives. They count in column 0 alone, and not at
  /// all where they are NaN.
  int derivatives = 0;
  /// If an output is a logarithm: each sample's own quantity in that place, and otherwise NaN. Its
  /// squared error goes to a further column of the totals for each output.
  Matrix<const double> quantities = {};
  Vector<const double> floors = {}; ///< of those outputs' Logarithms

  /// One row's outputs and their deltas, which are `stride` floats apart.
  struct Outputs {
    const float* values;
    float* deltas;
    int count;
    std::int64_t stride = 1;

    KOKKOS_FUNCTION float operator[](int k) const { return values[k * stride]; }
    KOKKOS_FUNCTION float& delta(int k) const { return deltas[k * stride]; }
  };

  /// Sets the deltas to `factor` times the gradient of the row's weighted loss.
  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t sample, Outputs outputs) const {
    if (targets.extent(1) == 0)
      return;
    if (kind == Loss::cross_entropy)
      cross_entropy(sample, outputs, &totals(row, 0));
    else if (kind == Loss::binary)
      binary(sample, outputs, &totals(row, 0));
    else
      squared(sample, outputs, &totals(row, 0));
  }

private:
  KOKKOS_FUNCTION float weight_of(std::int64_t sample, int output) const {
    const std::size_t columns = weights.extent(1);
    return columns == 0 ? 1 : weights(sample, columns == 1 ? 0 : output);
  }

  KOKKOS_FUNCTION void cross_entropy(std::int64_t sample, Outputs outputs, double* sums) const {
    const auto label = static_cast<int>(targets(sample, 0));
    const float weight = weight_of(sample, 0);
    int best = 0;
    for (int k = 1; k < outputs.count; ++k)
      best = outputs[k] > outputs[best] ? k : best;
    float sum = 0;
    for (int k = 0; k < outputs.count; ++k)
      sum += outputs.delta(k) = negligible_to_zero(std::exp(outputs[k] - outputs[best]));
    for (int k = 0; k < outputs.count; ++k)
      outputs.delta(k) = factor * weight * (outputs.delta(k) / sum - (k == label ? 1.0F : 0.0F));
    sums[0] += weight * (std::log(sum) + (outputs[best] - outputs[label]));
    sums[1] += best == label ? 1 : 0;
  }

  KOKKOS_FUNCTION void binary(std::int64_t sample, Outputs outputs, double* sums) const {
    bool all_right = true;
    for (int k = 0; k < outputs.count; ++k) {
      const float weight = weight_of(sample, k);
      const float sign = targets(sample, k) > 0 ? 1 : -1;
      const float margin = sign * outputs[k];
      const float small = negligible_to_zero(std::exp(-std::fabs(margin)));
      outputs.delta(k) = -factor * weight * sign * (margin > 0 ? small : 1) / (1 + small);
      sums[0] += weight * (std::log1p(small) + (margin < 0 ? -margin : 0));
      all_right = all_right && (outputs[k] > 0) == (sign > 0);
    }
    sums[1] += all_right ? 1 : 0;
  }

  KOKKOS_FUNCTION void squared(std::int64_t sample, Outputs outputs, double* sums) const {
    const float weight = weight_of(sample, 0);
    const float gain = 2 * factor * weight;
    const int labels = targets.extent_int(1) - derivatives;
    double total = 0;
    for (int k = 0; k < labels; ++k) {
      const float error = outputs[k] - scaling(k, targets(sample, k));
      const double loss = static_cast<double>(weight * error) * error;
      outputs.delta(k) = gain * error;
      sums[2 + k] += loss;
      total += loss;
    }
    for (int k = labels; k < labels + derivatives; ++k) {
      const float target = scaling(k, targets(sample, k));
      const float error = std::isnan(target) ? 0 : outputs[k] - target;
      outputs.delta(k) = gain * error;
      total += static_cast<double>(weight * error) * error;
    }
    for (int k = 0; k < quantities.extent_int(1); ++k)
      if (const double truth = quantities(sample, k); !std::isnan(truth)) {
        const double logarithm = double{outputs[k]} / scaling.factor(k) + scaling.mean(k);
        const double error = detail::Logarithm{floors(k)}.undo(logarithm) - truth;
        sums[2 + labels + k] += weight * error * error;
      }
    sums[0] += total;
  }

  /// Tiny probabilities would become subnormal in the products, which slows some processors.
  static KOKKOS_FUNCTION float negligible_to_zero(float x) { return x < 1e-20F ? 0 : x; }
};

} // namespace talus::network
