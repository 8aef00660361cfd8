#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <fmt/format.h>

#include <random>

namespace talus::test {
namespace {

/// Its data is noise, so the test loss soon rises.
class TrainingLoop : public Parallel {
public:
  TrainingLoop() {
    std::mt19937 random(1);
    std::string triples;
    std::string rows;
    for (int i = 0; i < 900; ++i)
      triples += fmt::format("{} {} {}\n", i / 30, i % 30, random() % 5);
    for (int i = 0; i < 200; ++i) {
      rows += std::to_string(random() % 2);
      for (int feature = 1; feature <= 60; ++feature)
        rows += fmt::format(" {}:{}", feature, static_cast<int>(random() % 9) - 4);
      rows += '\n';
    }
    write("ratings", triples);
    write("rows.svm", rows);
  }

  Checkpointing resuming() const { return {.path = path("checkpoint"), .resume = true}; }
  Ratings ratings() const { return read_ratings(context, path("ratings")); }
  Dataset dataset() const { return read_dataset(context, path("rows.svm")); }
  Samples samples() const { return read_samples(context, path("rows.svm")); }
};

/// Training ended three steps after the lowest loss, and returned the model that had it.
void expect_early_stop(const std::vector<double>& losses, double returned) {
  const auto lowest = std::ranges::min_element(losses);
  ASSERT_EQ(losses.end() - lowest, 4);
  EXPECT_NEAR(returned, *lowest, 1e-5);
}

TEST_F(TrainingLoop, PatienceHoldsOutATenthOfRatings) {
  std::vector<double> losses;
  const mf::Model model = mf::train(context, ratings(), {.rank = 8, .epochs = 99, .patience = 3},
                                    [&](const mf::EpochReport& report) {
                                      if (report.epoch > 0)
                                        losses.push_back(report.metrics.test_rmse.value_or(NAN));
                                    });
  Ratings all = ratings();
  expect_early_stop(losses, model.predict(hold_out(context, all, {.fraction = 0.1})).rmse);
}

TEST_F(TrainingLoop, PatienceHoldsOutATenthOfSamples) {
  std::vector<double> losses;
  const mlp::Model model =
      mlp::train(context, samples(), {.hidden = {20}, .epochs = 99, .batch = 10, .patience = 3},
                 [&](const mlp::EpochReport& report) {
                   losses.push_back(report.test.value_or(mlp::Metrics{}).loss);
                 });
  Samples all = samples();
  const auto found = model.predict(hold_out(context, all, {.fraction = 0.1})).metrics;
  expect_early_stop(losses, found.value_or(mlp::Metrics{}).loss);
}

TEST_F(TrainingLoop, PatienceHoldsOutATenthOfADataset) {
  std::vector<double> losses;
  const logreg::Model model =
      logreg::train(context, dataset(), {.patience = 3},
                    {.on_iteration = [&](const logreg::IterationReport& report) {
                      losses.push_back(report.evaluation.test.value_or(logreg::Metrics{}).log_loss);
                    }});
  Dataset all = dataset();
  const auto found = model.predict(hold_out(context, all, {.fraction = 0.1})).metrics;
  if (comm.is_root())
    expect_early_stop(losses, found.value_or(logreg::Metrics{}).log_loss);
}

TEST_F(TrainingLoop, AnOwnLoopCheckpointsAFactorization) {
  const mf::Options options{.rank = 8, .checkpoint = resuming()};
  mf::Trainer first(context, ratings(), options);
  first.step();
  first.checkpoint();
  const mf::Trainer second(context, ratings(), options);
  EXPECT_EQ(second.epoch(), 1);
  EXPECT_EQ(second.model().checksum(), first.model().checksum());
  EXPECT_THAT(error_of([&] { mf::Trainer(context, ratings()).checkpoint(); }),
              HasSubstr("a checkpoint needs a file"));
}

TEST_F(TrainingLoop, AnOwnLoopCheckpointsAnMlp) {
  const mlp::Options options{.hidden = {20}, .checkpoint = resuming()};
  mlp::Trainer first(context, samples(), options);
  first.step();
  first.checkpoint();
  mlp::Trainer second(context, samples(), options);
  first.step();
  EXPECT_EQ(second.step().epoch, 2);
  EXPECT_EQ(second.model().checksum(), first.model().checksum());
}

TEST_F(TrainingLoop, AnMlpsStateTakesItsScalingToOtherSamplesAndIntoTheirCheckpoint) {
  const mlp::Options options{
      .hidden = {20}, .epochs = 9, .standardize = true, .checkpoint = resuming()};
  mlp::Trainer first(context, samples(), options);
  first.step();
  const Samples shifted = samples();
  for (float& value : std::span(shifted.features.data(), shifted.features.size()))
    value = 1.1F * value + 0.1F;
  const auto loss_of = [&](const mlp::Trainer& trainer) {
    return trainer.model().predict(shifted).metrics.value_or(mlp::Metrics{NAN, {}}).loss;
  };
  mlp::Trainer second(context, shifted, options);
  second.restore(*first.state());
  EXPECT_EQ(loss_of(second), loss_of(first));
  EXPECT_NEAR(second.evaluate().loss, loss_of(first), 1e-6);
  second.checkpoint();
  EXPECT_EQ(loss_of(mlp::Trainer(context, shifted, options)), loss_of(first));
}

TEST_F(TrainingLoop, AnOwnLoopCheckpointsALogisticRegression) {
  logreg::Options options;
  options.checkpoint = resuming();
  logreg::Trainer first(context, dataset(), options);
  first.run([&] {
    first.step();
    first.checkpoint();
    first.step();
  });
  logreg::Trainer second(context, dataset(), options);
  second.run([&] { EXPECT_EQ(second.step().iteration, 2); });
  EXPECT_EQ(second.model().checksum(), first.model().checksum());
  EXPECT_THAT(error_of([&] { second.checkpoint(); }), HasSubstr("inside `Trainer::run`"));
}

} // namespace
} // namespace talus::test
