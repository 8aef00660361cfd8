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

/// What a node of a graph computes, before its activation. All but `dense` go unit by unit, from
/// the operands a and b. Files have these numbers.
enum class Operation : std::uint8_t {
  dense, ///< weights times a, plus biases. Without inputs, it is a constant
  copy,
  exp,
  log,
  sqrt,
  erf,
  concatenate, ///< this and the rest have two operands
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  gate, ///< b where a is above 0, and otherwise 0
};

} // namespace talus::network

namespace talus::detail {

/// The samples that go through the layers together. A pack's buffer has a row for each unit, with
/// a float for each sample.
inline constexpr int pack_size = 32;

/// The floats of a cache line, and of the widest vector. Rows and layers start at its multiples.
inline constexpr int line_floats = 16;

/// A function of two operands, and its derivative by each.
struct Partials {
  float value;
  float by_a;
  float by_b;
};

/// A concatenation counts as a copy; see `Step::row_of_a`.
KOKKOS_FORCEINLINE_FUNCTION Partials combine(network::Operation operation, float a, float b) {
  using network::Operation;
  switch (operation) {
  case Operation::exp:
    return {std::exp(a), std::exp(a), 0};
  case Operation::log:
    return {std::log(a), 1 / a, 0};
  case Operation::sqrt:
    return {std::sqrt(a), 0.5F / std::sqrt(a), 0};
  case Operation::erf:
    return {std::erf(a), 1.12837917F * std::exp(-a * a), 0};
  case Operation::add:
    return {a + b, 1, 1};
  case Operation::subtract:
    return {a - b, 1, -1};
  case Operation::multiply:
    return {a * b, b, a};
  case Operation::divide:
    return {a / b, 1 / b, -a / b / b};
  case Operation::maximum:
    return b > a ? Partials{b, 0, 1} : Partials{a, 1, 0};
  case Operation::minimum:
    return b < a ? Partials{b, 0, 1} : Partials{a, 1, 0};
  case Operation::gate:
    return a > 0 ? Partials{b, 0, 1} : Partials{0, 0, 0};
  default:
    return {a, 1, 0};
  }
}

/// A node of a network's graph, with its places in the buffers of a pass.
struct Step {
  int inputs;
  int units;
  network::Activation activation;
  network::Operation operation;
  int from; ///< the row of its first input
  int to;   ///< the row of its first unit
  /// Likewise of the operand b. An operand of one input serves all units.
  int other;
  int other_inputs;
  /// Where its weights start, units x inputs. Its biases follow them.
  std::int64_t parameters;

  KOKKOS_FUNCTION bool is_dense() const { return operation == network::Operation::dense; }
  KOKKOS_FUNCTION std::int64_t biases() const { return parameters + std::int64_t{units} * inputs; }
  KOKKOS_FUNCTION int padded_units() const { return (units + line_floats - 1) & -line_floats; }
  KOKKOS_FUNCTION int row_of_a(int unit) const {
    if (unit < inputs)
      return from + unit;
    return operation == network::Operation::concatenate ? other + unit - inputs : from;
  }
  KOKKOS_FUNCTION int row_of_b(int unit) const {
    return unit < other_inputs ? other + unit : other;
  }
};

/// Takes the first `samples` of a pack through one step, in rows that are `stride` floats apart.
/// `slopes` may be null. It ends with a barrier.
template <class Team>
KOKKOS_FUNCTION void forward_by_team(const Team& team, const Step& step, const float* parameters,
                                     int samples, int stride, float* values, float* slopes) {
  Kokkos::parallel_for(Kokkos::TeamVectorRange(team, step.units * samples), [&](int item) {
    const int unit = item / samples;
    const int sample = item % samples;
    float sum = 0;
    if (step.is_dense()) {
      const float* weights = parameters + step.parameters + std::int64_t{unit} * step.inputs;
      sum = parameters[step.biases() + unit];
      for (int i = 0; i < step.inputs; ++i)
        sum += weights[i] * values[(step.from + i) * stride + sample];
    } else {
      sum = combine(step.operation, values[step.row_of_a(unit) * stride + sample],
                    values[step.row_of_b(unit) * stride + sample])
                .value;
    }
    const Tangent<float> result = activate<ScalarMath>(step.activation, sum);
    values[(step.to + unit) * stride + sample] = result.value;
    if (slopes != nullptr)
      slopes[(step.to + unit) * stride + sample] = result.slope;
  });
  team.team_barrier();
}

// A CPU's kernels are in the library, so they have its instructions whatever the caller's flags.

/// Replaces any `count` of values by their activations. `slopes` may be null.
void activate_by_simd(network::Activation kind, std::int64_t count, float* values, float* slopes);

/// Takes a whole pack through one step. `slopes` may be null.
void forward_by_simd(const Step& step, const float* parameters, float* values, float* slopes);

/// Adds `count` inputs of one sample, from a dense step's input `first` on, to its padded `sums`.
/// Input 0 starts them, and the last activates them. Here the weights are inputs x padded units.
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
