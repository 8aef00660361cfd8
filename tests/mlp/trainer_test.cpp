#include "machine/blas.hpp"
#include "mlp/reference.hpp"
#include "optim/update.hpp"

namespace talus::test {
namespace {

/// The oracle: the mean loss in double precision, from the definitions.
double plain_loss(const Layers& layers, const Samples& samples, Activation activation, Loss loss) {
  const auto activate = [&](double z) {
    if (activation == Activation::gelu)
      return z * (1 + std::erf(z / std::sqrt(2))) / 2;
    if (activation == Activation::silu || activation == Activation::softplus)
      return activation == Activation::silu ? z / (1 + std::exp(-z)) : std::log1p(std::exp(z));
    return activation == Activation::tanh ? std::tanh(z) : std::max(z, 0.0);
  };
  double total = 0;
  for (std::size_t i = 0; i < samples.features.extent(0); ++i) {
    Eigen::VectorXd x =
        Eigen::Map<Eigen::VectorXf>(&samples.features(i, 0), features).cast<double>();
    for (const Eigen::MatrixXd& layer : layers) {
      x = (layer.leftCols(x.size()).lazyProduct(x) + layer.col(x.size())).eval();
      if (&layer != &layers.back())
        x = x.unaryExpr(activate);
    }
    const double y = samples.labels(i, 0);
    if (loss == Loss::squared)
      total += std::pow(x(0) - y, 2) + std::pow(x(1) - samples.labels(i, 1), 2);
    else if (loss == Loss::binary)
      total += std::log(1 + std::exp(x(0))) - y * x(0);
    else
      total += std::log(x.array().exp().sum()) - x(static_cast<int>(y));
  }
  return total / static_cast<double>(samples.features.extent(0));
}

class MlpTrainer : public Parallel {
public:
  Context self{MPI_COMM_SELF};
};

// A step of plain SGD on the whole set shows the gradient.
TEST_F(MlpTrainer, GradientsAgreeWithFiniteDifferences) {
  for (const Context& shape : {context, gpu_shaped(context, MessagePath::staged)})
    for (const Activation activation : {Activation::relu, Activation::tanh, Activation::gelu,
                                        Activation::silu, Activation::softplus})
      for (const Loss loss : {Loss::cross_entropy, Loss::binary, Loss::squared}) {
        // Each activation and each loss meets a network that is too wide for fused passes.
        const bool is_wide = static_cast<int>(activation) % 3 == static_cast<int>(loss);
        mlp::Trainer trainer(
            shape, make_samples(context, 23, loss),
            {.hidden = is_wide ? std::vector{260, 260, 3} : std::vector{141, 30, 3},
             .epochs = 2,
             .activation = activation,
             .loss = loss,
             .optimizer = {.rule = optim::Rule::sgd, .step = 0.01, .momentum = 0},
             .standardize = false});
        trainer.step(); // so that the biases are not zero
        Layers before = layers_of(trainer.model());
        const double reported = trainer.step().train.loss;
        const Layers after = layers_of(trainer.model());
        const Samples all = make_samples(self, 23, loss);
        EXPECT_NEAR(reported, plain_loss(before, all, activation, loss), 1e-5);
        for (std::size_t l = 0; l < before.size(); ++l)
          for (Eigen::Index at = before[l].size() - 1; at >= 0;
               at -= 1 + before[l].size() / (is_wide ? 6 : 20)) {
            const auto loss_at = [&](double shift) {
              Layers moved = before;
              moved[l](at) += shift;
              return plain_loss(moved, all, activation, loss);
            };
            EXPECT_NEAR((before[l](at) - after[l](at)) / 0.01,
                        (loss_at(1e-7) - loss_at(-1e-7)) / 2e-7, 1e-4);
          }
      }
}

// 20 steps, of which the last has one row: all ranks but the first have nothing in it.
TEST_F(MlpTrainer, AnyRankCountGivesTheWeightsOfOneAndARepeatGivesTheSameBits) {
  for (const optim::Rule rule : {optim::Rule::sgd, optim::Rule::adam})
    for (const auto& [batch, nodes] : {std::pair{3, 0}, std::pair{10, 0}, std::pair{10, 2}}) {
      const mlp::Options options{.hidden = {64, 40},
                                 .epochs = 1,
                                 .batch = batch,
                                 .activation = Activation::tanh,
                                 .optimizer = {.rule = rule, .weight_decay = 0.1},
                                 .standardize = true,
                                 .overlap = batch != 3,
                                 .ring = {.ranks_per_node = nodes}};
      const auto train = [&, count = 19 * batch + 1](const Context& on) {
        return mlp::train(on, make_samples(on, count, Loss::cross_entropy), options);
      };
      const mlp::Model spread = train(context);
      EXPECT_LT(largest_difference(layers_of(spread), layers_of(train(self))), 2e-5);
      EXPECT_EQ(spread.checksum(), train(context).checksum());
      for (const Context& gpu : gpu_shapes(context))
        EXPECT_LT(largest_difference(layers_of(spread), layers_of(train(gpu))), 2e-5);
    }
}

// KokkosKernels would share each of these few long sums among teams, which add atomically.
TEST_F(MlpTrainer, ATinyLayerAndAHugeBatchRepeatTheirBitsToo) {
  const Samples samples = make_samples(context, 50'000, Loss::binary);
  const mlp::Options options{.hidden = {}, .epochs = 20, .batch = 50'000};
  EXPECT_EQ(mlp::train(context, samples, options).checksum(),
            mlp::train(context, samples, options).checksum());
}

// With a tiny step the parameters barely move, so the epoch's steps add up to known sums.
TEST_F(MlpTrainer, EverySampleCountsOnceAndALastBatchByItsTrueSize) {
  const Range own = comm.share(7);
  Samples samples{HostMatrix<float>("talus::test::x", own.size(), 1),
                  HostMatrix<double>("talus::test::y", own.size(), 1)};
  Kokkos::deep_copy(samples.labels, 1.0);
  mlp::Trainer trainer(context, samples,
                       {.hidden = {},
                        .epochs = 1,
                        .batch = 5,
                        .loss = Loss::squared,
                        .optimizer = {.rule = optim::Rule::sgd, .step = 1e-6, .momentum = 0},
                        .standardize = false});
  EXPECT_NEAR(trainer.step().train.loss, 1, 1e-5);
  EXPECT_NEAR(trainer.model().biases(0)(0), 4e-6,
              1e-10); // two steps, each with the mean gradient -2

  mlp::Trainer frozen(context, make_samples(context, 103, Loss::squared),
                      {.hidden = {4}, .batch = 10, .optimizer = {.step = 1e-12}});
  EXPECT_NEAR(frozen.step().train.loss, frozen.evaluate().loss, 1e-5);
}

TEST_F(MlpTrainer, LearnsAndSavesAndRestores) {
  for (const Loss loss : {Loss::cross_entropy, Loss::binary, Loss::squared}) {
    Samples samples = make_samples(context, 600, loss);
    for (std::size_t i = 0; i < samples.features.extent(0); ++i)
      samples.features(i, 0) = 1000 + 50 * samples.features(i, 0);
    mlp::Trainer trainer(context, samples,
                         {.hidden = {32},
                          .epochs = 12,
                          .batch = 50,
                          .loss = loss,
                          .optimizer = {.step = 0.02},
                          .standardize = true});
    const double start = trainer.evaluate().loss;
    trainer.step();
    const auto state = trainer.state();
    mlp::train(trainer).save(path("model"));
    EXPECT_LT(trainer.evaluate().loss, 0.3 * start);
    const auto loaded = mlp::Model::load(context, path("model"));
    EXPECT_NEAR(loaded.predict(samples).metrics.value_or(mlp::Metrics{}).loss,
                trainer.evaluate().loss, 1e-5);
    trainer.restore(*state);
    EXPECT_EQ(mlp::train(trainer).checksum(), loaded.checksum());
  }
}

TEST_F(MlpTrainer, WideLayersReachTheVendorsBlasAndAnEpochAllocatesNoView) {
  static int vendor_calls = 0;
  static int allocations = 0;
  vendor_calls = allocations = 0;
  mlp::Trainer trainer(context, make_samples(context, 400, Loss::cross_entropy),
                       {.hidden = {600, 600}, .epochs = 2, .batch = 100});
  trainer.step();
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_push_region_callback([](const char* name) {
    vendor_calls += std::string_view(name).starts_with("KokkosBlas::gemm[TPL_") ? 1 : 0;
  });
  tools::set_allocate_data_callback([](Kokkos::Tools::SpaceHandle, const char*, const void*,
                                       std::uint64_t bytes) { allocations += bytes > 0 ? 1 : 0; });
  trainer.step();
  tools::set_push_region_callback(nullptr);
  tools::set_allocate_data_callback(nullptr);
  // Three GEMMs a layer, but no gradient of the features. Only a device may lack a vendor's BLAS.
  EXPECT_EQ(vendor_calls, host_backend || machine::vendor_blas() ? 4 * 8 : 0);
  EXPECT_EQ(allocations, 0);
}

TEST_F(MlpTrainer, BadInputAndDivergenceAreRefusedOnAllRanks) {
  const Samples three = make_samples(context, 50, Loss::cross_entropy);
  EXPECT_THROW(mlp::train(context, three, {.hidden = {0}}), OptionError);
  EXPECT_THAT(error_of([&] { mlp::train(context, three, {.loss = Loss::binary}); }),
              HasSubstr("needs two classes"));
  EXPECT_THAT(error_of([&] { mlp::train(context, {three.features}); }), HasSubstr("no labels"));
  EXPECT_THAT(error_of([&] {
                const mlp::Trainer t(context, make_samples(context, 50, Loss::binary), {}, three);
              }),
              HasSubstr("'2' does not occur in training"));
  EXPECT_THAT(error_of([&] {
                mlp::train(context, make_samples(context, 50, Loss::squared),
                           {.optimizer = {.rule = optim::Rule::sgd, .step = 50}});
              }),
              HasSubstr("diverged"));
}

TEST(Optimizer, UpdatesFollowTheTextbook) {
  for (const optim::Rule rule : {optim::Rule::sgd, optim::Rule::adam}) {
    const auto parameters = to_device(std::vector<float>(3000, 2));
    const Vector<float> state("talus::test::state", rule == optim::Rule::sgd ? 3000 : 6000);
    double w = 2;
    double m = 0;
    double v = 0;
    for (int t = 1; t <= 5; ++t) {
      const double g = 2.5 - t;
      optim::update({}, {.rule = rule, .weight_decay = 0.3}, 0.1, t, parameters,
                    to_device(std::vector(3000, static_cast<float>(g))), state);
      if (rule == optim::Rule::sgd) {
        m = 0.9 * m + g + 0.3 * w;
        w -= 0.1 * m;
      } else {
        m = 0.9 * m + 0.1 * g;
        v = 0.999 * v + 0.001 * g * g;
        w -= 0.1 * (0.3 * w +
                    m / (1 - std::pow(0.9, t)) / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-8));
      }
    }
    EXPECT_THAT(to_host(parameters),
                testing::Each(testing::FloatNear(static_cast<float>(w), 1e-5F)));
  }
  EXPECT_DOUBLE_EQ(
      optim::scheduled_step(
          {.step = 8, .schedule = optim::Schedule::step, .decay_epochs = 2, .decay_factor = 0.5},
          5.5, 9),
      2);
  EXPECT_DOUBLE_EQ(optim::scheduled_step({.step = 8, .schedule = optim::Schedule::cosine}, 3, 9),
                   6);
  EXPECT_DOUBLE_EQ(optim::scheduled_step({.step = 8, .schedule = optim::Schedule::inverse}, 30, 99),
                   2);
}

} // namespace
} // namespace talus::test
