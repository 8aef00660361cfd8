#include "mlp/reference.hpp"

namespace talus::test {
namespace {

class MlpOverfitting : public Parallel {
public:
  /// Two labels with `noise` as their deviation, in any `units`.
  Samples noisy(int count, double noise, double units = 1) const {
    const Samples samples = make_samples(context, count, Loss::squared);
    const Range own = communicator_of(context).share(count);
    for (std::int64_t i = 0; i < own.size(); ++i) {
      std::mt19937 random(1'000'000 + own.begin + i);
      std::normal_distribution<double> normal;
      for (int k = 0; k < 2; ++k)
        samples.labels(i, k) = units * (samples.labels(i, k) + noise * normal(random));
    }
    return samples;
  }

  mlp::Trainer after(int epochs, const Samples& samples, const mlp::Options& options) const {
    mlp::Trainer trainer(context, samples, options);
    while (trainer.epoch() < epochs)
      trainer.step();
    return trainer;
  }

  /// The decay that Talus starts with on these few rows.
  const mlp::Options steady{.optimizer = {.weight_decay = 0.5}};
};

TEST_F(MlpOverfitting, AChosenDecayGrowsUntilTheNoiseIsLeftUnlearntInAnyUnits) {
  constexpr double noise = 2;
  for (const double units : {1e-3, 1e3}) {
    const Samples samples = noisy(200, noise, units);
    const auto share_of_noise = [&](const mlp::Options& options) {
      return after(60, samples, options).evaluate().loss / (2 * std::pow(units * noise, 2));
    };
    EXPECT_GT(share_of_noise({}), 0.75);
    EXPECT_LT(share_of_noise(steady), 0.65);
  }
}

TEST_F(MlpOverfitting, ACleanLabelDoesNotPayForANoisyOneInLargeUnits) {
  const Samples samples = noisy(200, 2, 1000);
  for (std::int64_t i = 0; i < samples.rows(); ++i)
    samples.labels(i, 1) = samples.features(i, 2);
  EXPECT_LT(after(60, samples, {}).step().weight_decay, 1);
  EXPECT_GT(after(60, noisy(200, 2, 1000), {}).step().weight_decay, 2);
}

TEST_F(MlpOverfitting, ItStaysAsItIsWithoutNoise) {
  const Samples samples = noisy(200, 0);
  EXPECT_EQ(after(40, samples, {}).model().checksum(),
            after(40, samples, steady).model().checksum());
}

TEST_F(MlpOverfitting, ACheckpointKeepsItBeforeAndAfterItHasGrown) {
  const Samples samples = noisy(200, 2);
  const mlp::Options resuming{.checkpoint = {path("checkpoint"), true}};
  for (const int epochs : {8, 16, 24, 32})
    after(epochs, samples, resuming).checkpoint();
  const auto whole = after(40, samples, {}).model().checksum();
  EXPECT_EQ(after(40, samples, resuming).model().checksum(), whole);
  EXPECT_NE(after(40, samples, steady).model().checksum(), whole);
}

} // namespace
} // namespace talus::test
