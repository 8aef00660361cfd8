#include "data/generate/generated_ratings.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

// A run starts in the backend's own shape, and goes on from its checkpoint in a GPU's.
namespace talus::test {
namespace {

class DevicePortability : public Parallel {
public:
  /// `train(context, steps, checkpointing)` returns a loss.
  template <class Train>
  void expect_resumable(Train train, double tolerance) {
    const double unbroken = train(context, 8, Checkpointing{});
    for (const Context& gpu : gpu_shapes(context)) {
      const double halfway = train(context, 4, {.path = path("checkpoint")});
      const Checkpointing resume{.path = path("checkpoint"), .resume = true};
      EXPECT_NEAR(train(gpu, 4, resume) / halfway, 1, 1e-5);
      train(gpu, 6, resume);
      EXPECT_NEAR(train(context, 8, resume) / unbroken, 1, tolerance);
    }
  }
};

TEST_F(DevicePortability, Factorization) {
  expect_resumable(
      [](const Context& on, int epochs, const Checkpointing& checkpoint) {
        mf::Trainer trainer(
            on,
            data::generated_ratings(on, {.rows = 200, .columns = 300, .entries = 12'000}, false),
            {.rank = 140, .epochs = epochs, .grid = 3, .checkpoint = checkpoint});
        mf::train(trainer);
        return trainer.evaluate().train_loss;
      },
      0.01);
}

TEST_F(DevicePortability, LogisticRegression) {
  expect_resumable(
      [](const Context& on, int iterations, const Checkpointing& checkpoint) {
        const Dataset data = generate_classes(on, {.rows = 700, .columns = 30});
        logreg::Options options;
        options.iterations = iterations;
        options.checkpoint = checkpoint;
        const auto model = logreg::train(on, data, options);
        return model.predict(data).metrics.value_or(logreg::Metrics{}).log_loss;
      },
      1e-9);
}

TEST_F(DevicePortability, Mlp) {
  expect_resumable(
      [](const Context& on, int epochs, const Checkpointing& checkpoint) {
        const Samples samples{HostMatrix<float>("talus::test::x", 90, 70),
                              HostMatrix<double>("talus::test::y", 90, 1)};
        for (int at = 0; at < 90 * 70; ++at)
          samples.labels(at / 70, 0) += samples.features.data()[at] =
              std::sin(0.01F * static_cast<float>(at * at % 1009 + on.rank()));
        mlp::Trainer trainer(on, samples,
                             {.hidden = {75},
                              .epochs = epochs,
                              .batch = 60,
                              .activation = mlp::Activation::tanh,
                              .checkpoint = checkpoint});
        mlp::train(trainer);
        return trainer.evaluate().loss;
      },
      1e-4);
}

} // namespace
} // namespace talus::test
