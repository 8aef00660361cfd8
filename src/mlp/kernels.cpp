#include "mlp/kernels.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/rows.hpp"
#include "core/memory/prefetch.hpp"

#include <cmath>

namespace talus::mlp {
namespace {

struct GatherRow {
  Matrix<const float> all_features;
  Matrix<const float> all_targets;
  BatchPlan plan;
  Standardization standardization;
  Matrix<float> inputs;
  BatchLabels labels;

  KOKKOS_FUNCTION std::int64_t stratum_start(std::int64_t stratum) const {
    const std::int64_t longer = plan.samples % plan.strata;
    return stratum * (plan.samples / plan.strata) + (stratum < longer ? stratum : longer);
  }

  KOKKOS_FUNCTION std::int64_t sample_of(std::int64_t row) const {
    if (plan.strata == 0)
      return plan.position + row;
    const std::int64_t stratum = plan.first_stratum + row;
    const Permutation order(stratum_start(stratum + 1) - stratum_start(stratum),
                            plan.random.at(stratum).bits());
    return stratum_start(stratum) - stratum_start(plan.first_stratum) +
           static_cast<std::int64_t>(order(plan.position));
  }

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    const std::int64_t sample = sample_of(row);
    const std::size_t width = inputs.extent(1);
    const std::size_t stored = all_features.extent(1);
    const std::size_t given = stored < width ? stored : width;
    const float* __restrict from = all_features.data() + sample * stored;
    const float* __restrict mean = standardization.mean.data();
    const float* __restrict factor = standardization.factor.data();
    float* __restrict to = inputs.data() + row * width;
    // A CPU's own prefetching starts too late for so short a run.
    if constexpr (std::is_same_v<Part, WholeRow>)
      if (row + 1 < inputs.extent_int(0))
        for (std::size_t f = 0, next = sample_of(row + 1) * stored; f < given; f += 16)
          prefetch(all_features.data() + next + f);
    std::size_t f = part.first;
    for (; f < given; f += Part::step)
      to[f] = (from[f] - mean[f]) * factor[f];
    for (; f < width; f += Part::step)
      to[f] = -mean[f] * factor[f];
    for (std::size_t k = part.first; k < all_targets.extent(1); k += Part::step)
      labels.targets(row, k) = (all_targets(sample, k) - standardization.target_mean(k)) *
                               standardization.target_factor(k);
    if (part.first == 0)
      labels.samples(row) = sample;
  }
};

struct RowLoss {
  Loss loss;
  Matrix<float> outputs;
  BatchLabels labels;
  float factor;
  Matrix<float> deltas;
  Matrix<double> totals;

  KOKKOS_FUNCTION float weight_of(std::int64_t row, std::size_t output) const {
    const std::size_t columns = labels.weights.extent(1);
    return columns == 0 ? 1 : labels.weights(labels.samples(row), columns == 1 ? 0 : output);
  }

  KOKKOS_FUNCTION void cross_entropy(std::int64_t row) const {
    const auto label = static_cast<std::size_t>(labels.targets(row, 0));
    const float weight = weight_of(row, 0);
    std::size_t best = 0;
    for (std::size_t k = 1; k < outputs.extent(1); ++k)
      best = outputs(row, k) > outputs(row, best) ? k : best;
    float sum = 0;
    for (std::size_t k = 0; k < outputs.extent(1); ++k)
      sum += deltas(row, k) = negligible_to_zero(std::exp(outputs(row, k) - outputs(row, best)));
    for (std::size_t k = 0; k < outputs.extent(1); ++k)
      deltas(row, k) = factor * weight * (deltas(row, k) / sum - (k == label ? 1.0F : 0.0F));
    totals(row, 0) += weight * (std::log(sum) + (outputs(row, best) - outputs(row, label)));
    totals(row, 1) += best == label ? 1 : 0;
  }

  KOKKOS_FUNCTION void binary(std::int64_t row) const {
    bool all_right = true;
    for (std::size_t k = 0; k < outputs.extent(1); ++k) {
      const float weight = weight_of(row, k);
      const float sign = labels.targets(row, k) > 0 ? 1 : -1;
      const float margin = sign * outputs(row, k);
      const float small = negligible_to_zero(std::exp(-std::fabs(margin)));
      deltas(row, k) = -factor * weight * sign * (margin > 0 ? small : 1) / (1 + small);
      totals(row, 0) += weight * (std::log1p(small) + (margin < 0 ? -margin : 0));
      all_right = all_right && (outputs(row, k) > 0) == (sign > 0);
    }
    totals(row, 1) += all_right ? 1 : 0;
  }

  KOKKOS_FUNCTION void squared(std::int64_t row) const {
    const float weight = weight_of(row, 0);
    for (std::size_t k = 0; k < outputs.extent(1); ++k) {
      const float error = outputs(row, k) - labels.targets(row, k);
      deltas(row, k) = 2 * factor * weight * error;
      totals(row, 0) += static_cast<double>(weight * error) * error;
      totals(row, 2 + k) += static_cast<double>(weight * error) * error;
    }
  }

  /// Tiny probabilities would become subnormal in the GEMMs, which slows some processors.
  static KOKKOS_FUNCTION float negligible_to_zero(float x) { return x < 1e-20F ? 0 : x; }

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t /*end*/) const {
    if (loss == Loss::cross_entropy)
      cross_entropy(row);
    else if (loss == Loss::binary)
      binary(row);
    else
      squared(row);
  }
};

std::int64_t rows_of(const Matrix<float>& matrix) {
  return static_cast<std::int64_t>(matrix.extent(0));
}

} // namespace

// Labels are static, since Kokkos takes a std::string and making one would allocate.
void gather_batch(const Context& context, const DeviceSamples& samples, const BatchPlan& plan,
                  const Standardization& standardization, const Matrix<float>& inputs,
                  const BatchLabels& labels) {
  KOKKOS_EXPECTS(inputs.extent(1) == (samples.sparse ? 0 : standardization.mean.size()));
  KOKKOS_EXPECTS(labels.targets.extent(0) >= inputs.extent(0));
  static const std::string label = "talus::mlp::gather_batch";
  for_each_row(label, context.space(), traits_of(context).teams, rows_of(inputs),
               {8, inputs.extent_int(1)},
               GatherRow{samples.features, samples.targets, plan, standardization, inputs, labels});
}

void apply_loss(const ExecutionSpace& space, Loss loss, const Matrix<float>& outputs,
                const BatchLabels& labels, float factor, const Matrix<float>& deltas,
                const Matrix<double>& totals) {
  KOKKOS_EXPECTS(deltas.size() == outputs.size() && totals.extent(0) >= outputs.extent(0));
  static const std::string label = "talus::mlp::loss";
  constexpr std::int64_t exponential_cost = 16;
  for_each_span(label, space, rows_of(outputs), {1, exponential_cost * outputs.extent_int(1)},
                RowLoss{loss, outputs, labels, factor, deltas, totals});
}

} // namespace talus::mlp
