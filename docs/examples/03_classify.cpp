// Fits logistic regression to rows that the program holds in Views, and reads the weights.
#include <talus/talus.hpp>

#include <iomanip>
#include <iostream>
#include <random>

namespace {

/// Points whose label is 1 with the log odds 2 x - y. Each rank draws its own.
talus::Dataset draw_points(int count, int rank) {
  const talus::HostMatrix<double> features("features", count, 2);
  const talus::HostVector<double> labels("labels", count);
  std::mt19937 random(rank);
  std::normal_distribution<double> normal;
  for (int i = 0; i < count; ++i) {
    features(i, 0) = normal(random);
    features(i, 1) = normal(random);
    const double chance = 1 / (1 + std::exp(features(i, 1) - 2 * features(i, 0)));
    labels(i) = std::bernoulli_distribution(chance)(random) ? 1 : 0;
  }
  return {.features = features, .labels = labels};
}

} // namespace

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv);
  const talus::Context context;
  const auto model = talus::logreg::train(context, draw_points(20'000, context.rank()));
  const auto weights = model.weights();
  if (context.rank() == 0)
    std::cout << std::fixed << std::setprecision(1) << "the weights are " << weights(0) << " and "
              << weights(1) << '\n';
}
