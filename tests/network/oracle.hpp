#pragma once

#include "network/graph/simplify.hpp"
#include "network/graph/value.hpp"

#include <numbers>
#include <random>

namespace talus::test {

using network::Activation;
using network::Operation;
using Numbers = std::vector<double>;

/// The definitions, in the standard library's double precision.
inline detail::Tangent<double> exactly(Activation kind, double z) {
  const double logistic = 1 / (1 + std::exp(-z));
  const double below = std::erfc(-z / std::numbers::sqrt2) / 2;
  switch (kind) {
  case Activation::relu:
    return {std::max(z, 0.0), z > 0 ? 1.0 : 0.0};
  case Activation::tanh:
    return {std::tanh(z), std::pow(std::cosh(z), -2)};
  case Activation::gelu:
    return {z * below, below + z * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi)};
  case Activation::silu:
    return {z * logistic, logistic + z * logistic * (1 - logistic)};
  case Activation::softplus:
    return {z > 50 ? z : std::log1p(std::exp(z)), logistic};
  case Activation::sigmoid:
    return {logistic, logistic * (1 - logistic)};
  case Activation::identity:
    break;
  }
  return {z, 1};
}

inline double exactly(Operation operation, double a, double b) {
  const std::array results{
      a,     a,     std::exp(a), std::log(a), std::sqrt(a),   std::erf(a),    a,
      a + b, a - b, a * b,       a / b,       std::max(a, b), std::min(a, b), a > 0 ? b : 0};
  return results.at(static_cast<std::size_t>(operation));
}

/// A graph's outputs, node by node.
inline Numbers exactly(const network::Graph& graph, const std::vector<Numbers>& layers,
                       const Numbers& x) {
  std::vector<Numbers> values{x};
  for (const network::Node& node : graph.nodes) {
    Numbers a = values[node.source];
    const Numbers b = values[node.other];
    if (node.operation == Operation::concatenate)
      a.insert(a.end(), b.begin(), b.end());
    const Numbers own =
        node.layer < 0 ? Numbers(node.constants.begin(), node.constants.end()) : layers[node.layer];
    Numbers& result = values.emplace_back(node.units);
    for (int unit = 0; unit < node.units; ++unit) {
      double z = node.is_dense() ? own[node.weights() + unit]
                                 : exactly(node.operation, a[(node.first + unit) % a.size()],
                                           b[unit % b.size()]);
      for (int i = 0; i < node.inputs && node.is_dense(); ++i)
        z += own[unit * node.inputs + i] * a[i];
      result[unit] = exactly(node.activation, z).value;
    }
  }
  return values.back();
}

inline std::vector<Numbers> layers_of(const network::Definition& definition) {
  std::vector<Numbers> layers(definition.layers.size());
  for (std::size_t n = 0; n < layers.size(); ++n)
    layers[n].assign(definition.layers[n].begin(), definition.layers[n].end());
  return layers;
}

/// By central differences.
template <class Function>
Numbers slopes_of(const Function& function, Numbers x, std::size_t input, double step = 1e-5) {
  x[input] += step;
  Numbers slopes = function(x);
  x[input] -= 2 * step;
  std::ranges::transform(slopes, function(x), slopes.begin(),
                         [&](double a, double b) { return (a - b) / (2 * step); });
  return slopes;
}

/// Has 3 inputs and 2 outputs, and any operations between them.
inline network::Definition random_network(std::mt19937& random) {
  using network::Value;
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  const auto drawn = [&](int count, double size) {
    std::vector<float> numbers(count);
    std::ranges::generate(numbers,
                          [&] { return std::uniform_real_distribution(-size, size)(random); });
    return numbers;
  };
  const auto dense = [&](Value x, int units) {
    return x.dense(units, drawn((x.width() + 1) * units, 1.5 / std::sqrt(x.width())), 0);
  };
  network::Graph graph{3};
  const Value input{&graph};
  Value x = below(2) == 0 ? input : dense(input, 1 + below(20));
  for (int n = 0; n < 4; ++n) {
    const Value other = dense(below(2) == 0 ? x : input, below(3) == 0 ? 1 : x.width());
    const int first = below(x.width());
    const std::array choices{dense(x, 1 + below(20)),
                             x + other,
                             other - x,
                             x * other,
                             x / (2 + other * other),
                             maximum(x, other),
                             minimum(other, x),
                             gate(other, x),
                             concatenate(x, x * x.constant(drawn(x.width(), 1), 0)),
                             x.slice(first, 1 + below(x.width() - first)),
                             x - x.sum(0.1),
                             (1 + x * x).apply(Operation::log) + x.apply(Operation::erf),
                             (1 + x * x).apply(Operation::sqrt) +
                                 (0 - x * x).apply(Operation::exp)};
    x = choices.at(below(choices.size())).activate(static_cast<Activation>(below(7)));
  }
  const Value output = dense(x, 2);
  return simplified(graph, (below(2) == 0 ? output : output * input.slice(1, 2)).index,
                    network::Loss::squared);
}

} // namespace talus::test
