#pragma once

#include <talus/network/activation.hpp>

namespace talus::network {

/// Replaces any `count` of values by their activations, on a CPU. `slopes` may be null.
void activate_by_simd(Activation kind, std::int64_t count, float* values, float* slopes);

} // namespace talus::network
