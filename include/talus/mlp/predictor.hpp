#pragma once

#include <talus/mlp/model.hpp>

#include <cmath>

namespace talus {

/// What a Predictor holds, in the backend's memory.
struct detail::PackedNetwork {
  /// Throws an Error if a layer has more than `max_width` units.
  PackedNetwork(const mlp::Model& model, int max_width);
  PackedNetwork() = default;

  /// The inputs' means and factors. Then for each layer its weights, inputs x units, and biases.
  Vector<const float> values;
  Vector<const int> widths;
  /// What is taken from each input, and added to each output, in double precision. Either may be
  /// empty.
  Vector<const double> input_origin;
  Vector<const double> output_origin;
  int inputs = 0;
  int outputs = 0;
  int widest = 0;
  mlp::Activation activation = mlp::Activation::relu;
  mlp::Loss loss = mlp::Loss::squared;
};

namespace mlp {

/// A copy of a Model for your own kernels, on the default execution space. Capture it by value:
/// copies share the weights, as Views do. A call allocates nothing, and gives what `Model::predict`
/// does, up to rounding: it takes unscaled features, and gives quantities in their own units or the
/// probability of each class.
///
/// No layer may have more than `MaxWidth` units; the features are not limited. A call by one thread
/// keeps twice as many floats on its stack, so on a GPU choose no more than you need.
template <int MaxWidth = 256>
class Predictor {
public:
  Predictor() = default;
  /// On this rank alone.
  explicit Predictor(const Model& model) : network_(model, MaxWidth) {}

  KOKKOS_FUNCTION int inputs() const { return network_.inputs; }
  KOKKOS_FUNCTION int outputs() const { return network_.outputs; }
  /// The scratch memory of level 0 that a team needs for its calls, however many it makes.
  KOKKOS_FUNCTION std::size_t scratch_bytes() const { return 2 * sizeof(float) * network_.widest; }

  /// For one thread. It reads `x[i]` and writes `y[k]`, so each may be an array, a pointer or a
  /// View of rank 1, of floats or doubles.
  template <class Inputs, class Outputs>
  KOKKOS_FUNCTION void operator()(const Inputs& x, Outputs&& y) const {
    float buffers[2 * MaxWidth];
    const float* scores = forward(x, buffers, ByThread{});
    finish(scores, y);
  }

  /// For all threads and lanes of a team together, with the same arguments. It starts and ends with
  /// a barrier, so `x` and `y` may lie in the team's scratch memory.
  template <class Team, class Inputs, class Outputs>
  KOKKOS_FUNCTION void operator()(const Team& team, const Inputs& x, Outputs&& y) const {
    const auto scratch = team.team_scratch(0); // a copy, so that the next call gets the same memory
    auto* buffers = static_cast<float*>(scratch.get_shmem(scratch_bytes()));
    if (buffers == nullptr)
      Kokkos::abort("talus::mlp::Predictor: give the team `scratch_bytes()` of scratch memory");
    team.team_barrier();
    const float* scores = forward(x, buffers, ByTeam<Team>{team});
    Kokkos::single(Kokkos::PerTeam(team), [&] { finish(scores, y); });
    team.team_barrier();
  }

private:
  // Each sets `out` to the activation of a layer's weights times `input(i)`, plus its biases.

  struct ByThread {
    template <class Input>
    KOKKOS_FUNCTION void operator()(const float* weights, int inputs, int units, Activation kind,
                                    Input input, float* __restrict out) const {
      const float* biases = weights + std::int64_t{inputs} * units;
      for (int j = 0; j < units; ++j)
        out[j] = biases[j];
      for (int i = 0; i < inputs; ++i, weights += units) {
        const float value = input(i);
        for (int j = 0; j < units; ++j)
          out[j] += value * weights[j];
      }
      for (int j = 0; j < units; ++j)
        out[j] = activate(kind, out[j]);
    }
  };

  template <class Team>
  struct ByTeam {
    const Team& team;

    template <class Input>
    KOKKOS_FUNCTION void operator()(const float* weights, int inputs, int units, Activation kind,
                                    Input input, float* out) const {
      Kokkos::parallel_for(Kokkos::TeamVectorRange(team, units), [&](int j) {
        float sum = weights[std::int64_t{inputs} * units + j];
        for (int i = 0; i < inputs; ++i)
          sum += input(i) * weights[std::int64_t{i} * units + j];
        out[j] = activate(kind, sum);
      });
      team.team_barrier();
    }
  };

  static KOKKOS_FUNCTION float activate(Activation kind, float z) {
    switch (kind) {
    case Activation::relu:
      return z < 0 ? 0 : z;
    case Activation::tanh:
      return std::tanh(z);
    case Activation::gelu:
      return 0.5F * z * std::erfc(-z * 0.70710678F);
    case Activation::identity:
      break;
    }
    return z;
  }

  /// The layers take turns with the two halves of `buffers`. Returns the last one's.
  template <class Inputs, class Layer>
  KOKKOS_FUNCTION const float* forward(const Inputs& x, float* buffers, Layer run) const {
    const int layers = network_.widths.extent_int(0) - 1;
    const float* mean = network_.values.data();
    const float* factor = mean + inputs();
    const float* weights = factor + inputs();
    const double* origin =
        network_.input_origin.size() > 0 ? network_.input_origin.data() : nullptr;
    const auto scaled = [&](int i) {
      const auto value =
          origin == nullptr ? static_cast<float>(x[i]) : static_cast<float>(x[i] - origin[i]);
      return (value - mean[i]) * factor[i];
    };
    const float* last = nullptr;
    for (int layer = 0; layer < layers; ++layer) {
      const int from = network_.widths(layer);
      const int to = network_.widths(layer + 1);
      const Activation kind = layer + 1 < layers ? network_.activation : Activation::identity;
      float* out = buffers + (layer % 2 == 0 ? 0 : network_.widest);
      if (layer == 0)
        run(weights, from, to, kind, scaled, out);
      else
        run(weights, from, to, kind, [last](int i) { return last[i]; }, out);
      weights += (from + std::int64_t{1}) * to;
      last = out;
    }
    return last;
  }

  template <class Outputs>
  KOKKOS_FUNCTION void finish(const float* scores, Outputs& y) const {
    const int units = network_.widths(network_.widths.extent(0) - 1);
    if (network_.output_origin.size() > 0) {
      for (int k = 0; k < units; ++k)
        y[k] = static_cast<std::remove_reference_t<decltype(y[k])>>(network_.output_origin(k) +
                                                                    scores[k]);
    } else if (network_.loss == Loss::squared) {
      for (int k = 0; k < units; ++k)
        y[k] = scores[k];
    } else if (network_.loss == Loss::binary) {
      const int first = outputs() - units; // one label has a probability for both its classes
      if (first > 0)
        y[0] = 1 / (1 + std::exp(scores[0]));
      for (int k = 0; k < units; ++k)
        y[first + k] = 1 / (1 + std::exp(-scores[k]));
    } else {
      float top = scores[0];
      for (int k = 1; k < units; ++k)
        top = scores[k] > top ? scores[k] : top;
      float sum = 0;
      for (int k = 0; k < units; ++k)
        sum += std::exp(scores[k] - top);
      for (int k = 0; k < units; ++k)
        y[k] = std::exp(scores[k] - top) / sum;
    }
  }

  detail::PackedNetwork network_;
};

} // namespace mlp
} // namespace talus
