#pragma once

#include "support/fixtures.hpp"

#include <talus/mlp/trainer.hpp>

#include <Eigen/Core>

#include <random>

namespace talus::test {

using mlp::Activation;
using mlp::Loss;
using Layers = std::vector<Eigen::MatrixXd>; // each with its biases as a last column

inline constexpr int features = 5;

/// This rank's share of `count` samples whose labels follow from their features.
inline Samples make_samples(const Context& context, int count, Loss loss) {
  const Range own = communicator_of(context).share(count);
  Samples samples{HostMatrix<float>("talus::test::x", own.size(), features),
                  HostMatrix<double>("talus::test::y", own.size(), loss == Loss::squared ? 2 : 1)};
  for (std::int64_t i = 0; i < own.size(); ++i) {
    std::mt19937 random(own.begin + i);
    std::generate_n(&samples.features(i, 0), features,
                    [&] { return std::normal_distribution<float>()(random); });
    const double signal = samples.features(i, 0) * samples.features(i, 1);
    if (loss == Loss::squared)
      std::ranges::copy(std::array<double, 2>{signal, samples.features(i, 2)},
                        &samples.labels(i, 0));
    else
      samples.labels(i, 0) =
          (signal > 0 ? 1 : 0) + (loss == Loss::cross_entropy && signal > 0.4 ? 1 : 0);
  }
  return samples;
}

inline Layers layers_of(const mlp::Model& model) {
  Layers layers;
  for (int l = 0; l + 1 < std::ssize(model.widths()); ++l) {
    const auto weights = model.weights(l);
    const auto biases = model.biases(l);
    const int inputs = model.widths()[l];
    layers.emplace_back(
        Eigen::MatrixXd::NullaryExpr(model.widths()[l + 1], inputs + 1, [&](auto i, auto j) {
          return static_cast<double>(j < inputs ? weights(i, j) : biases(i));
        }));
  }
  return layers;
}

inline double largest_difference(const Layers& a, const Layers& b) {
  double largest = 0;
  for (std::size_t l = 0; l < a.size(); ++l)
    largest = std::max(largest, (a[l] - b[l]).cwiseAbs().maxCoeff());
  return largest;
}

} // namespace talus::test
