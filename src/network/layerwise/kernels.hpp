#pragma once

#include "network/parts/loss.hpp"
#include "network/parts/parameters.hpp"

// What surrounds the matrix products of wide layers. Each launches one kernel, and does not wait.
namespace talus::network {

/// Fills the `samples` of the batch's rows, and `inputs` unless it has no columns.
void gather_batch(const Backend& backend, const Batch& batch, const Vector<std::int64_t>& samples,
                  const Matrix<float>& inputs);

/// Adds the biases to `values`, and activates them. `slopes` may be null.
void activate(const Backend& backend, Activation kind, const float* biases,
              const Matrix<float>& values, float* slopes);

void drop_units(const Backend& backend, const Dropout& dropout, int layer,
                const Vector<const std::int64_t>& samples, const Matrix<float>& values,
                float* slopes);

void apply_loss(const Backend& backend, const RowLoss& loss,
                const Vector<const std::int64_t>& samples, const Matrix<float>& outputs,
                const Matrix<float>& deltas);

/// Multiplies the `deltas` by their `slopes`, unless those are null, and sums each column.
void deactivate(const Backend& backend, const float* slopes, const Matrix<float>& deltas,
                float* bias_gradient);

} // namespace talus::network
