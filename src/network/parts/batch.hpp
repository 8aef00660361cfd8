#pragma once

#include "core/util/random.hpp"

#include <talus/core/views.hpp>

namespace talus::network {

/// A column becomes (x - mean) * factor.
struct Standardization {
  Vector<const float> mean;
  Vector<const float> factor;

  KOKKOS_FUNCTION float operator()(std::size_t column, float x) const {
    return (x - mean(column)) * factor(column);
  }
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

  /// Its place among this rank's samples.
  KOKKOS_FUNCTION std::int64_t sample_of(std::int64_t row) const {
    if (strata == 0)
      return position + row;
    const std::int64_t shorter = samples / strata;
    const std::int64_t longer_strata = samples % strata;
    const auto start = [&](std::int64_t stratum) {
      return stratum * shorter + (stratum < longer_strata ? stratum : longer_strata);
    };
    const std::int64_t stratum = first_stratum + row;
    const Permutation order(start(stratum + 1) - start(stratum), random.at(stratum).bits());
    return start(stratum) - start(first_stratum) + static_cast<std::int64_t>(order(position));
  }
};

/// Silences some of a hidden layer's values, with their slopes, and scales up the rest so that
/// their means stay. Which ones follows from the layer, the sample and the unit.
struct Dropout {
  double chance = 0;
  Random random{0, Purpose::dropout};
  std::int64_t first_sample = 0; ///< of this rank, in the whole set

  /// Of the units `first`, `first + step`, ... below `units`, which are `stride` floats apart.
  KOKKOS_FUNCTION void apply(int layer, std::int64_t sample, int first, int step, int units,
                             int stride, float* values, float* slopes) const {
    const Random own = random.at(layer).at(first_sample + sample);
    const auto least = static_cast<std::uint32_t>(chance * 0x1p32);
    const float gain = 1 / static_cast<float>(1 - chance);
    for (std::int64_t unit = first; unit < units; unit += step) {
      const float mask =
          static_cast<std::uint32_t>(own.after(unit).bits() >> 32) < least ? 0 : gain;
      values[unit * stride] *= mask;
      slopes[unit * stride] *= mask;
    }
  }
};

/// The rows of one pass, and where their features are.
struct Batch {
  Matrix<const float> features; ///< of all this rank's samples
  Standardization scaling;
  BatchPlan plan;
  std::int64_t rows = 0;
  Dropout dropout = {};

  /// Writes the scaled features `first`, `first + Step`, ... of a sample, `stride` floats apart.
  /// Those that the samples lack are zeros.
  template <int Step>
  KOKKOS_FUNCTION void gather(std::int64_t sample, std::size_t first, float* __restrict to,
                              std::size_t stride = 1) const {
    const std::size_t width = scaling.mean.size();
    const std::size_t given = features.extent(1) < width ? features.extent(1) : width;
    const float* __restrict from = features.data() + sample * features.extent(1);
    const float* __restrict mean = scaling.mean.data();
    const float* __restrict factor = scaling.factor.data();
    std::size_t f = first;
    for (; f < given; f += Step)
      to[f * stride] = (from[f] - mean[f]) * factor[f];
    for (; f < width; f += Step)
      to[f * stride] = -mean[f] * factor[f];
  }
};

} // namespace talus::network
