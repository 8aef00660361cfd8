#pragma once

#include "core/util/random.hpp"

#include <talus/mlp/options.hpp>

// The passes before and after the layers. Each launches one kernel, and does not wait for it.
namespace talus::mlp {

/// Samples where kernels can reach them. A class is its number.
struct DeviceSamples {
  Matrix<const float> features;
  Matrix<const float> targets;
};

/// A feature, or a target, becomes (x - mean) * factor.
struct Standardization {
  Vector<const float> mean;
  Vector<const float> factor;
  Vector<const float> target_mean;
  Vector<const float> target_factor;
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

/// Fills `inputs` and `targets`. Features that the samples lack are zeros.
void gather_batch(const Context& context, const DeviceSamples& samples, const BatchPlan& plan,
                  const Standardization& standardization, const Matrix<float>& inputs,
                  const Matrix<float>& targets);

/// Sets `deltas` to `weight` times the gradient of each row's loss. Adds the loss to column 0 of
/// `totals`, and 1 to column 1 if the class is right. The squared loss adds that of output k to
/// column 2 + k too.
void apply_loss(const ExecutionSpace& space, Loss loss, const Matrix<float>& outputs,
                const Matrix<float>& targets, float weight, const Matrix<float>& deltas,
                const Matrix<double>& totals);

} // namespace talus::mlp
