#pragma once

#include "core/kokkos/rows.hpp"

#include <talus/mlp/options.hpp>

#include <cmath>

// The kernels of the activations. A CPU thread takes some columns, whose weights its GEMM has just
// used; a GPU's lanes take neighbouring elements.
namespace talus::mlp {

template <Activation Kind>
struct Activate {
  const float* biases;
  float* values;
  float* slopes;
  std::int64_t rows;
  std::int64_t width;

  KOKKOS_FORCEINLINE_FUNCTION float at(std::int64_t element, float z) const {
    if constexpr (Kind == Activation::relu) {
      return z < 0 ? 0 : z; // keeps a NaN
    } else if constexpr (Kind == Activation::tanh) {
      return std::tanh(z);
    } else if constexpr (Kind == Activation::gelu) {
      constexpr float root_half = 0.70710678F;
      constexpr float density_at_zero = 0.39894228F;
      const float below = 0.5F * std::erfc(-z * root_half);
      slopes[element] = below + z * density_at_zero * std::exp(-0.5F * z * z);
      return z * below;
    } else {
      return z;
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t row = 0; row < rows; ++row) {
      float* __restrict out = values + row * width;
      for (std::int64_t j = begin; j < end; ++j)
        out[j] = at(row * width + j, out[j] + biases[j]);
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t row, RowLane lane) const {
    float* __restrict out = values + row * width;
    for (std::int64_t j = lane.first; j < width; j += RowLane::step)
      out[j] = at(row * width + j, out[j] + biases[j]);
  }
};

/// Each bias's sum has one owner and a fixed order.
template <Activation Kind>
struct Deactivate {
  /// A team takes 32 columns, and cuts the rows into so many bands.
  static constexpr int bands = 16;
  static constexpr std::size_t scratch_bytes = sizeof(float) * bands * usual_lanes;

  const float* values;
  const float* slopes;
  float* deltas;
  float* bias_gradient;
  std::int64_t rows;
  std::int64_t width;

  KOKKOS_FORCEINLINE_FUNCTION float at(std::int64_t element, float delta) const {
    if constexpr (Kind == Activation::relu)
      return values[element] > 0 ? delta : 0;
    else if constexpr (Kind == Activation::tanh)
      return delta * (1 - values[element] * values[element]);
    else if constexpr (Kind == Activation::gelu)
      return delta * slopes[element];
    else
      return delta;
  }

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    float* __restrict sums = bias_gradient;
    for (std::int64_t j = begin; j < end; ++j)
      sums[j] = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
      float* __restrict delta = deltas + row * width;
      for (std::int64_t j = begin; j < end; ++j)
        sums[j] += delta[j] = at(row * width + j, delta[j]);
    }
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    auto* sums = static_cast<float*>(team.team_shmem().get_shmem(std::size_t{scratch_bytes}));
    const std::int64_t first = std::int64_t{team.league_rank()} * usual_lanes;
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, bands * usual_lanes), [&](int part) {
      const std::int64_t column = first + part % usual_lanes;
      float sum = 0;
      for (std::int64_t row = part / usual_lanes; column < width && row < rows; row += bands) {
        const std::int64_t element = row * width + column;
        sum += deltas[element] = at(element, deltas[element]);
      }
      sums[part] = sum;
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, int{usual_lanes}), [&](int offset) {
      float sum = 0;
      for (int band = 0; band < bands; ++band)
        sum += sums[band * usual_lanes + offset];
      if (first + offset < width)
        bias_gradient[first + offset] = sum;
    });
  }
};

} // namespace talus::mlp
