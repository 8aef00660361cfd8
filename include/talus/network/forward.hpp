#pragma once

#include <talus/core/views.hpp>
#include <talus/network/activation.hpp>

// The forward pass of a network, which training and a Predictor share.
namespace talus::network {

enum class Loss : std::uint8_t {
  cross_entropy, ///< an output for each class; with several columns of labels, `binary`
  binary,        ///< an output for each column of the labels, which has two classes
  squared,       ///< an output for each column of the labels
};
inline constexpr std::array loss_names{"cross-entropy", "binary", "squared"};

} // namespace talus::network

namespace talus::detail {

/// The samples that go through the layers together. A pack's buffer has a row for each unit, with
/// a float for each sample.
inline constexpr int pack_size = 32;

/// The floats of a cache line, and of the widest vector. Rows and layers start at its multiples.
inline constexpr int line_floats = 16;

/// A node of a network's graph, with its places in the buffers of a pass.
struct Step {
  int inputs;
  int units;
  network::Activation activation;
  int from; ///< the row of its first input
  int to;   ///< the row of its first unit
  /// Where its weights start, units x inputs. Its biases follow them.
  std::int64_t parameters;

  KOKKOS_FUNCTION std::int64_t biases() const { return parameters + std::int64_t{units} * inputs; }
  KOKKOS_FUNCTION int padded_units() const { return (units + line_floats - 1) & -line_floats; }
};

/// Takes the first `samples` of a pack through one step, in rows that are `stride` floats apart.
/// `slopes` may be null. It ends with a barrier.
template <class Team>
KOKKOS_FUNCTION void forward_by_team(const Team& team, const Step& step, const float* parameters,
                                     int samples, int stride, float* values, float* slopes) {
  Kokkos::parallel_for(Kokkos::TeamVectorRange(team, step.units * samples), [&](int item) {
    const int unit = item / samples;
    const int sample = item % samples;
    const float* weights = parameters + step.parameters + std::int64_t{unit} * step.inputs;
    float sum = parameters[step.biases() + unit];
    for (int i = 0; i < step.inputs; ++i)
      sum += weights[i] * values[(step.from + i) * stride + sample];
    const Tangent<float> result = activate<ScalarMath>(step.activation, sum);
    values[(step.to + unit) * stride + sample] = result.value;
    if (slopes != nullptr)
      slopes[(step.to + unit) * stride + sample] = result.slope;
  });
  team.team_barrier();
}

// A CPU's kernels are in the library, so they have its instructions whatever the caller's flags.

/// Takes a whole pack through one step. `slopes` may be null.
void forward_by_simd(const Step& step, const float* parameters, float* values, float* slopes);

/// Adds `count` inputs of one sample, from the step's input `first` on, to its padded `sums`. Input
/// 0 starts them, and the last activates them. Here the weights are inputs x padded units.
void forward_one_by_simd(const Step& step, const float* parameters, int first, int count,
                         const float* inputs, float* sums);

/// Turns the last layer's `score(k)` into `count` probabilities, and calls `set(k, probability)`.
/// Under the binary loss, one unit may give those of both its classes.
template <class Score, class Set>
KOKKOS_FUNCTION void to_probabilities(network::Loss loss, int units, int count, const Score& score,
                                      const Set& set) {
  if (loss == network::Loss::binary) {
    if (count > units)
      set(0, 1 / (1 + std::exp(score(0))));
    for (int k = 0; k < units; ++k)
      set(count - units + k, 1 / (1 + std::exp(-score(k))));
    return;
  }
  float top = score(0);
  for (int k = 1; k < units; ++k)
    top = score(k) > top ? score(k) : top;
  float sum = 0;
  for (int k = 0; k < units; ++k)
    sum += std::exp(score(k) - top);
  for (int k = 0; k < units; ++k)
    set(k, std::exp(score(k) - top) / sum);
}

} // namespace talus::detail
