// Dropout, clipping, warm-up, weights, sparse input, and going on from a model.
#include "core/util/random.hpp"
#include "mlp/reference.hpp"

namespace talus::test {
namespace {

constexpr optim::Options plain_sgd{.rule = optim::Rule::sgd, .step = 0.01, .momentum = 0};

double weight_of_sample(std::int64_t sample) {
  return static_cast<double>(sample % 3);
}

/// Two labels, which are the signs of the two quantities, and a weight.
Samples weighted_labels(const Context& context, int count) {
  Samples samples = make_samples(context, count, Loss::squared);
  for (double& label : elements_of(samples.labels))
    label = label > 0.3 ? 1 : 0;
  const HostVector<double> weights("talus::test::weights", samples.rows());
  for (std::int64_t i = 0; i < samples.rows(); ++i)
    weights(i) = weight_of_sample(communicator_of(context).share(count).begin + i);
  samples.weights = weights;
  return samples;
}

/// The oracle: the balanced loss of `weighted_labels` under tanh, with the first epoch's dropout.
double loss_with_dropout(const Layers& layers, const Samples& all, double chance) {
  std::array<std::array<double, 2>, 2> of_class{};
  for (std::int64_t i = 0; i < all.rows(); ++i)
    for (const int k : {0, 1})
      of_class.at(k).at(static_cast<int>(all.labels(i, k))) += weight_of_sample(i);
  double total = 0;
  std::int64_t place = -1; // among the samples that count
  for (std::int64_t i = 0; i < all.rows(); ++i) {
    place += weight_of_sample(i) > 0 ? 1 : 0;
    Eigen::VectorXd x = Eigen::Map<Eigen::VectorXf>(&all.features(i, 0), features).cast<double>();
    for (std::size_t l = 0; l < layers.size(); ++l) {
      x = (layers[l].leftCols(x.size()).lazyProduct(x) + layers[l].col(x.size())).eval();
      Random random = Random(1, Purpose::dropout).at(0).at(l).at(place);
      for (Eigen::Index unit = 0; unit < x.size() && l + 1 < layers.size(); ++unit)
        x(unit) = random.uniform() < chance ? 0 : std::tanh(x(unit)) / (1 - chance);
    }
    for (const int k : {0, 1})
      total += weight_of_sample(i) / (2 * of_class.at(k).at(static_cast<int>(all.labels(i, k)))) *
               (std::log(1 + std::exp(x(k))) - all.labels(i, k) * x(k));
  }
  return total;
}

/// Half of the features are zeros. The sparse form has the same values.
Samples thinned(Samples samples, bool sparse) {
  std::vector<std::pair<int, float>> entries;
  const HostVector<std::int64_t> offsets("talus::test::offsets", samples.rows() + 1);
  for (std::int64_t i = 0; i < samples.rows(); ++i) {
    for (int j = features - 1; j >= 0; --j) {
      float& x = samples.features(i, j);
      x = std::max(x, 0.0F);
      if (x > 0)
        entries.emplace_back(j, x);
    }
    offsets(i + 1) = std::ssize(entries);
  }
  if (!sparse)
    return samples;
  const SparseRows& rows = samples.sparse_features.emplace(SparseRows{
      features, offsets, HostVector<std::int32_t>("talus::test::indices", entries.size()),
      HostVector<double>("talus::test::values", entries.size())});
  for (std::size_t k = 0; k < entries.size(); ++k)
    std::tie(rows.indices(k), rows.values(k)) = entries[k];
  samples.features = {};
  return samples;
}

class MlpOptions : public Parallel {
public:
  Context self{MPI_COMM_SELF};
  std::array<Context, 2> shapes{context, gpu_shaped(context, MessagePath::staged)};
};

TEST_F(MlpOptions, GradientsWithDropoutAndBalancedLabelsAgreeWithFiniteDifferences) {
  const Samples all = weighted_labels(self, 23);
  for (const Context& shape : shapes) {
    mlp::Trainer trainer(shape, weighted_labels(context, 23),
                         {.hidden = {70, 9},
                          .epochs = 1,
                          .activation = Activation::tanh,
                          .loss = Loss::binary,
                          .optimizer = plain_sgd,
                          .standardize = false,
                          .dropout = 0.25,
                          .class_weight = ClassWeight::balanced});
    const Layers before = layers_of(trainer.model());
    EXPECT_NEAR(trainer.evaluate().loss, loss_with_dropout(before, all, 0), 1e-5);
    EXPECT_NEAR(trainer.step().train.loss, loss_with_dropout(before, all, 0.25), 1e-5);
    const Layers after = layers_of(trainer.model());
    for (std::size_t l = 0; l < before.size(); ++l)
      for (Eigen::Index at = before[l].size() - 1; at >= 0; at -= 1 + before[l].size() / 20) {
        const auto loss_at = [&](double shift) {
          Layers moved = before;
          moved[l](at) += shift;
          return loss_with_dropout(moved, all, 0.25);
        };
        EXPECT_NEAR((before[l](at) - after[l](at)) / 0.01, (loss_at(1e-7) - loss_at(-1e-7)) / 2e-7,
                    1e-4);
      }
  }
}

TEST_F(MlpOptions, AClippedStepHasTheLengthThatTheWarmUpAllows) {
  for (const bool overlap : {false, true}) {
    mlp::Trainer trainer(context, make_samples(context, 23, Loss::squared),
                         {.hidden = {300, 9},
                          .epochs = 3,
                          .optimizer = {.rule = optim::Rule::sgd, .step = 0.5, .momentum = 0},
                          .standardize = false,
                          .overlap = overlap,
                          .clip_norm = 0.1,
                          .warmup_epochs = 2.5});
    for (const double step : {0.2, 0.4, 0.5}) {
      const Layers before = layers_of(trainer.model());
      EXPECT_DOUBLE_EQ(trainer.step().step, step);
      const Layers after = layers_of(trainer.model());
      double squares = 0;
      for (std::size_t l = 0; l < before.size(); ++l)
        squares += (after[l] - before[l]).squaredNorm();
      EXPECT_NEAR(std::sqrt(squares), 0.1 * step, 1e-6);
    }
  }
}

TEST_F(MlpOptions, NothingDependsOnTheRanksOrOnSparseStorageOrOnACheckpoint) {
  for (const bool standardize : {false, true}) {
    mlp::Options options{.hidden = {40, 8},
                         .epochs = 2,
                         .batch = 10,
                         .activation = Activation::gelu,
                         .loss = Loss::binary,
                         .optimizer = {.rule = optim::Rule::sgd},
                         .standardize = standardize,
                         .dropout = 0.3,
                         .clip_norm = 1,
                         .warmup_epochs = 1.5,
                         .class_weight = ClassWeight::balanced,
                         .validation_fraction = 0.2};
    const Samples sparse = thinned(weighted_labels(context, 76), true);
    const auto dense = mlp::train(self, thinned(weighted_labels(self, 76), false), options);
    for (const Context& shape : shapes)
      EXPECT_LT(largest_difference(layers_of(dense), layers_of(mlp::train(shape, sparse, options))),
                2e-5);

    const auto whole = mlp::train(context, sparse, options);
    EXPECT_NEAR(whole.predict(sparse).metrics.value_or(mlp::Metrics{}).loss,
                dense.predict(thinned(weighted_labels(self, 76), false))
                    .metrics.value_or(mlp::Metrics{})
                    .loss,
                1e-4);
    options.checkpoint = {path(standardize ? "scaled" : "plain"), true};
    options.epochs = 1;
    mlp::train(context, sparse, options);
    options.epochs = 2;
    mlp::Trainer resumed(context, sparse, options);
    EXPECT_EQ(resumed.epoch(), 1);
    EXPECT_EQ(mlp::train(resumed).checksum(), whole.checksum());
  }
}

TEST_F(MlpOptions, OneRankResumesTheBucketsOfSeveral) {
  mlp::Options options{.hidden = {9, 260, 260, 3},
                       .epochs = 3,
                       .batch = 10,
                       .activation = Activation::tanh,
                       .optimizer = {.rule = optim::Rule::sgd}};
  const Layers whole =
      layers_of(mlp::train(context, make_samples(context, 20, Loss::binary), options));
  options.checkpoint = {path("checkpoint"), true};
  options.epochs = 1;
  mlp::train(context, make_samples(context, 20, Loss::binary), options);
  options.epochs = 3;
  if (comm.is_root()) {
    mlp::Trainer resumed(self, make_samples(self, 20, Loss::binary), options);
    EXPECT_EQ(resumed.epoch(), 1);
    EXPECT_LT(largest_difference(whole, layers_of(mlp::train(resumed))), 1e-5);
  }
  comm.barrier();
}

TEST_F(MlpOptions, SparseSamplesResumeTheCheckpointOfADenseRun) {
  mlp::Options options{.hidden = {8}, .epochs = 2, .batch = 10};
  const auto samples = [&](bool sparse) {
    return thinned(make_samples(context, 50, Loss::binary), sparse);
  };
  const std::string whole = mlp::train(context, samples(false), options).checksum();
  options.checkpoint = {path("checkpoint"), true};
  options.epochs = 1;
  mlp::train(context, samples(false), options);
  options.epochs = 2;
  EXPECT_EQ(mlp::train(context, samples(true), options).checksum(), whole);
}

TEST_F(MlpOptions, TrainingGoesOnFromAModelInTheLabelsOwnUnits) {
  const auto in_other_units = [&](int count) {
    Samples samples = make_samples(context, count, Loss::squared);
    for (double& label : elements_of(samples.labels))
      label = 500 + 30 * label;
    return samples;
  };
  const auto start =
      mlp::train(context, in_other_units(100),
                 {.hidden = {16}, .batch = 20, .optimizer = {.step = 0.01}, .standardize = true});
  const Samples more = in_other_units(300);
  mlp::Trainer trainer(context, more, start.training({.epochs = 3, .batch = 20}), std::nullopt,
                       start);
  const double before = start.predict(more).metrics.value_or(mlp::Metrics{}).loss;
  EXPECT_NEAR(trainer.evaluate().loss, before, 1e-4 * before);
  EXPECT_LT(mlp::train(trainer).predict(more).metrics.value_or(mlp::Metrics{}).loss, 0.95 * before);
  EXPECT_THROW(mlp::Trainer(context, more, {.hidden = {8}}, std::nullopt, start), OptionError);
}

} // namespace
} // namespace talus::test
