#include "mlp/kernels.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/rows.hpp"

#include <cmath>

namespace talus::mlp {
namespace {

struct GatherRow {
  DeviceSamples samples;
  BatchPlan plan;
  Standardization standardization;
  Matrix<float> inputs;
  Matrix<float> targets;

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
    const std::size_t stored = samples.features.extent(1);
    const std::size_t given = stored < width ? stored : width;
    const float* __restrict from = samples.features.data() + sample * stored;
    const float* __restrict mean = standardization.mean.data();
    const float* __restrict factor = standardization.factor.data();
    float* __restrict to = &inputs(row, 0);
    std::size_t f = part.first;
    for (; f < given; f += Part::step)
      to[f] = (from[f] - mean[f]) * factor[f];
    for (; f < width; f += Part::step)
      to[f] = -mean[f] * factor[f];
    for (std::size_t k = part.first; k < samples.targets.extent(1); k += Part::step)
      targets(row, k) = (samples.targets(sample, k) - standardization.target_mean(k)) *
                        standardization.target_factor(k);
  }
};

struct RowLoss {
  Loss loss;
  Matrix<float> outputs;
  Matrix<float> targets;
  float weight;
  Matrix<float> deltas;
  Matrix<double> totals;

  KOKKOS_FUNCTION void cross_entropy(std::int64_t row) const {
    const auto label = static_cast<std::size_t>(targets(row, 0));
    std::size_t best = 0;
    for (std::size_t k = 1; k < outputs.extent(1); ++k)
      best = outputs(row, k) > outputs(row, best) ? k : best;
    float sum = 0;
    for (std::size_t k = 0; k < outputs.extent(1); ++k)
      sum += deltas(row, k) = negligible_to_zero(std::exp(outputs(row, k) - outputs(row, best)));
    for (std::size_t k = 0; k < outputs.extent(1); ++k)
      deltas(row, k) = weight * (deltas(row, k) / sum - (k == label ? 1.0F : 0.0F));
    totals(row, 0) += std::log(sum) + (outputs(row, best) - outputs(row, label));
    totals(row, 1) += best == label ? 1 : 0;
  }

  KOKKOS_FUNCTION void binary(std::int64_t row) const {
    const float sign = targets(row, 0) > 0 ? 1 : -1;
    const float margin = sign * outputs(row, 0);
    const float small = negligible_to_zero(std::exp(-std::fabs(margin)));
    deltas(row, 0) = -weight * sign * (margin > 0 ? small : 1) / (1 + small);
    totals(row, 0) += std::log1p(small) + (margin < 0 ? -margin : 0);
    totals(row, 1) += (outputs(row, 0) > 0) == (sign > 0) ? 1 : 0;
  }

  KOKKOS_FUNCTION void squared(std::int64_t row) const {
    for (std::size_t k = 0; k < outputs.extent(1); ++k) {
      const float error = outputs(row, k) - targets(row, k);
      deltas(row, k) = 2 * weight * error;
      totals(row, 0) += static_cast<double>(error) * error;
      totals(row, 2 + k) += static_cast<double>(error) * error;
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
                  const Matrix<float>& targets) {
  KOKKOS_EXPECTS(standardization.mean.size() == inputs.extent(1));
  KOKKOS_EXPECTS(targets.extent(0) >= inputs.extent(0));
  static const std::string label = "talus::mlp::gather_batch";
  for_each_row(label, context.space(), traits_of(context).teams, rows_of(inputs),
               {8, inputs.extent_int(1)},
               GatherRow{samples, plan, standardization, inputs, targets});
}

void apply_loss(const ExecutionSpace& space, Loss loss, const Matrix<float>& outputs,
                const Matrix<float>& targets, float weight, const Matrix<float>& deltas,
                const Matrix<double>& totals) {
  KOKKOS_EXPECTS(deltas.size() == outputs.size() && totals.extent(0) >= outputs.extent(0));
  static const std::string label = "talus::mlp::loss";
  constexpr std::int64_t exponential_cost = 16;
  for_each_span(label, space, rows_of(outputs), {1, exponential_cost * outputs.extent_int(1)},
                RowLoss{loss, outputs, targets, weight, deltas, totals});
}

} // namespace talus::mlp
