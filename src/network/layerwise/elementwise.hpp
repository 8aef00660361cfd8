#pragma once

#include "network/parts/parameters.hpp"

// The nodes that are not dense. Each call launches one kernel, and does not wait.
namespace talus::network {

/// Some columns of a value, and of its deltas unless those are null.
struct OperandColumns {
  const float* values;
  float* deltas;
  std::int64_t stride;
  int width;
};

/// Sets `results`, which are not activated yet.
void combine_rows(const Backend& backend, Operation operation, OperandColumns a, OperandColumns b,
                  const Matrix<float>& results);

/// Adds to the operands' deltas what the `deltas` of those results give them.
void combine_back(const Backend& backend, Operation operation, OperandColumns a, OperandColumns b,
                  const Matrix<float>& deltas);

} // namespace talus::network
