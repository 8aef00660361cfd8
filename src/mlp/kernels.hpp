#pragma once

#include "core/util/random.hpp"
#include "mlp/layers/sparse_input.hpp"

#include <talus/mlp/options.hpp>

// The passes before and after the layers. Each launches one kernel, and does not wait for it.
namespace talus::mlp {

/// Samples where kernels can reach them. A class is its number.
struct DeviceSamples {
  Matrix<const float> features;
  Matrix<const float> targets;
  /// Of each sample, or of each of its labels, with a mean of 1. Empty if all count the same.
  Matrix<const float> weights = {};
  std::optional<SparseFeatures> sparse = std::nullopt; ///< in the place of `features`

  std::int64_t count() const { return static_cast<std::int64_t>(targets.extent(0)); }
};

/// A feature, or a target, becomes (x - mean) * factor.
struct Standardization {
  Vector<const float> mean;
  Vector<const float> factor;
  Vector<const float> target_mean;
  Vector<const float> target_factor;
  // These two are as in SparseInput.
  Vector<const std::int32_t> offset_features;
  Matrix<float> shift;
};

/// Which sample each row of a batch takes.
///
/// The samples are cut into as many consecutive strata as a batch has rows, and row k always draws
/// from stratum k, in an order that is new each epoch. So batches do not depend on the number of
/// ranks, and a rank needs only the strata of its own rows.
struct BatchPlan {
  std::int64_t samples = 0; ///< on all ranks
  std::int64_t strata = 0;  ///< 0 takes this rank's samples in order, from `position` on
  std::int64_t first_stratum = 0;
  std::int64_t position = 0; ///< in each stratum's order
  Random random{0, Purpose::batch_order};
};

/// What the loss needs to know of each row of a batch.
struct BatchLabels {
  Vector<std::int64_t> samples; ///< its place among this rank's
  Matrix<float> targets;
  Matrix<const float> weights = {}; ///< those of DeviceSamples
};

/// Fills `labels`, and `inputs` unless it has no columns. Features that the samples lack are zeros.
void gather_batch(const Context& context, const DeviceSamples& samples, const BatchPlan& plan,
                  const Standardization& standardization, const Matrix<float>& inputs,
                  const BatchLabels& labels);

/// Sets `deltas` to `factor` times the gradient of each row's weighted loss. Adds that loss to
/// column 0 of `totals`, and 1 to column 1 if all its classes are right. The squared loss adds that
/// of output k to column 2 + k too.
void apply_loss(const ExecutionSpace& space, Loss loss, const Matrix<float>& outputs,
                const BatchLabels& labels, float factor, const Matrix<float>& deltas,
                const Matrix<double>& totals);

} // namespace talus::mlp
