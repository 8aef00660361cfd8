#include "core/util/random.hpp"
#include "support/fixtures.hpp"

#include <talus/mlp/trainer.hpp>
#include <talus/network.h>

#include <future>

namespace talus::test {
namespace {

/// A rate over twelve decades, of a temperature and a concentration.
double arrhenius(double temperature, double concentration) {
  return 1e9 * concentration * std::exp(-7000 / temperature);
}

/// This rank's share of `count` rows from `first` on, with temperatures up to `hottest`.
Samples reactions(const Context& context, std::int64_t first, std::int64_t count,
                  double hottest = 1500) {
  const Range own = share(count, context.rank(), context.size());
  Samples samples{HostMatrix<float>("x", own.size(), 2), HostMatrix<double>("y", own.size(), 1)};
  for (std::int64_t row = 0; row < own.size(); ++row) {
    Random random = Random(7, Purpose::generated_classes).at(first + own.begin + row);
    samples.features(row, 0) = static_cast<float>(300 + (hottest - 300) * random.uniform());
    samples.features(row, 1) = static_cast<float>(std::pow(10, -4 * random.uniform()));
    samples.labels(row, 0) = arrhenius(samples.features(row, 0), samples.features(row, 1));
  }
  return samples;
}

struct CheckRange {
  mlp::Predictor<128> predictor;
  Matrix<const float> x;
  Vector<int> inside;

  KOKKOS_FUNCTION void operator()(int row) const {
    inside(row) = predictor.in_range(&x(row, 0)) ? 1 : 0;
  }
};

class Surrogates : public Parallel {
public:
  const mlp::Options small{.hidden = {16, 16}, .epochs = 3, .batch = 64};

  double median_error(const mlp::Model& model) const {
    return model.predict(reactions(context, 100'000, 1000))
        .metrics.value_or(mlp::Metrics())
        .median_relative_error.at(0);
  }
};

TEST_F(Surrogates, TwelveDecadesAreLearntWithNoOptions) {
  if (context.size() > 2) // so many steps are slow on more ranks than cores
    return;
  const mlp::Model model = mlp::train(context, reactions(context, 0, 2000));
  EXPECT_LT(median_error(mlp::Model::from_bytes(context, model.to_bytes())), 0.02);
  EXPECT_THAT(error_of([&] { model.weights(0); }), HasSubstr("logarithm"));
  const auto rebuilt = mlp::Model::from_layers(context, model.layers(), model.training().activation,
                                               {}, model.scaling());
  EXPECT_EQ(rebuilt.checksum(), model.checksum());

  const Samples some = reactions(context, 5000, 400);
  const HostMatrix<double> slopes = model.jacobian(some);
  std::int64_t close = 0;
  for (std::int64_t row = 0; row < some.rows(); ++row) {
    const double rate = some.labels(row, 0);
    const double by_temperature = rate * 7000 / std::pow(some.features(row, 0), 2);
    close += std::abs(slopes(row, 0) / by_temperature - 1) < 0.2 &&
                     std::abs(slopes(row, 1) * some.features(row, 1) / rate - 1) < 0.2
                 ? 1
                 : 0;
  }
  EXPECT_GT(context.sum(close), 360);
}

TEST_F(Surrogates, TheMedianErrorIsThatOfAllRanks) {
  const mlp::Model model = mlp::train(context, reactions(context, 0, 200), small);
  const Context alone(MPI_COMM_SELF);
  const Samples all = reactions(alone, 100'000, 1000);
  const HostMatrix<double> found = model.with_context(alone).predict(all).quantities;
  std::vector<double> errors(found.size());
  for (std::size_t row = 0; row < errors.size(); ++row)
    errors[row] = std::abs(found(row, 0) / all.labels(row, 0) - 1);
  std::ranges::sort(errors);
  EXPECT_NEAR(median_error(model), errors[500], 1e-5 * errors[500]);
}

TEST_F(Surrogates, RoundsDependNeitherOnTheRanksNorOnACheckpoint) {
  const auto rounds = [&](const Context& ranks, bool is_interrupted) {
    mlp::Options options = small;
    options.residual = true;
    options.checkpoint = {is_interrupted ? path("checkpoint") : "", is_interrupted};
    mlp::Trainer trainer(ranks, reactions(ranks, 0, 40, 400), options);
    for (int round = 1; round <= 3; ++round) {
      trainer.add(reactions(ranks, 1000 * round, round == 2 ? 1 : 150),
                  {.epochs = 2, .most_rows = 200});
      trainer.step();
      if (is_interrupted) {
        trainer.checkpoint();
        trainer = mlp::Trainer(ranks, reactions(ranks, 0, 40, 400), options);
      }
      EXPECT_EQ(trainer.step().samples, std::min(200, round == 3 ? 341 : 189 + round));
      EXPECT_EQ(trainer.epoch(), trainer.options().epochs);
    }
    return trainer.model();
  };
  const mlp::Model model = rounds(context, false);
  const mlp::Model resumed = rounds(context, true);
  EXPECT_EQ(resumed.checksum(), model.checksum());
  EXPECT_EQ(resumed.ranges(), model.ranges());
  EXPECT_GT(model.ranges()[0].second, 1400);
  const mlp::Model alone = rounds(Context(MPI_COMM_SELF), false).with_context(context);
  EXPECT_NEAR(median_error(alone) / median_error(model), 1, 1e-3);
}

TEST_F(Surrogates, APredictorFollowsItsTrainer) {
  const ExecutionSpace& space = context.space();
  mlp::Trainer trainer(context, reactions(context, 0, 300, 600), small);
  const mlp::Predictor<128> predictor(trainer.model());
  const Samples more = reactions(context, 300, 300, 1000);
  trainer.learn(mirrored<MemorySpace>(space, more.features),
                mirrored<MemorySpace>(space, more.labels));
  trainer.update(predictor);

  const Samples test = reactions(context, 600, 90);
  const mlp::Model model = trainer.model();
  const HostMatrix<double> expected = model.predict(test).quantities;
  const auto x = mirrored<MemorySpace>(space, test.features);
  const Vector<double> y("talus::test::y", test.rows());
  const Vector<int> inside("talus::test::inside", test.rows());
  predictor.predict(x, Matrix<double>(y.data(), test.rows(), 1));
  Kokkos::parallel_for(test.rows(), CheckRange{predictor, x, inside});
  const HostVector<bool> in_range = model.in_range(test);
  for (std::int64_t row = 0; row < test.rows(); ++row) {
    EXPECT_NEAR(to_host(y)[row] / expected(row, 0), 1, 1e-4);
    EXPECT_EQ(to_host(inside)[row] != 0, in_range(row));
    EXPECT_TRUE(test.features(row, 0) < 1000 || !in_range(row));
  }
  const auto outside = context.sum(std::ranges::count(elements_of(in_range), false));
  EXPECT_LT(outside, 60);
  EXPECT_THAT(model.range_note(test).value_or(""),
              testing::StartsWith(std::to_string(outside) + " of the 90 rows"));

  const mlp::Predictor<128> other(mlp::train(context, more, {.hidden = {8}, .epochs = 1}));
  EXPECT_THAT(error_of([&] { trainer.update(other); }), HasSubstr("another network"));
  if (context.rank() == 0)
    more.labels(0, 0) = 0;
  EXPECT_THAT(error_of([&] { trainer.add(more); }),
              HasSubstr("in its logarithm, but a label is 0"));
}

TEST_F(Surrogates, CTakesEitherOrderFromManyThreads) {
  const mlp::Model model = mlp::train(context, reactions(context, 0, 200), small);
  model.save(path("model"));
  TalusNetwork* network = nullptr;
  EXPECT_EQ(talus_network_load(path("none").c_str(), &network), TALUS_BAD_FILE);
  EXPECT_THAT(talus_error_message(), HasSubstr("none: cannot read"));
  ASSERT_EQ(talus_network_load(path("model").c_str(), &network), TALUS_SUCCESS);
  const Samples test = reactions(context, 600, 50 * context.size());
  const HostMatrix<double> values = model.predict(test).quantities;
  const HostMatrix<double> slopes = model.jacobian(test);
  const auto check = [&](int order) {
    const auto at = [&](int row, int i) {
      return order == TALUS_CELLS_FIRST ? 2 * row + i : 50 * i + row;
    };
    std::vector<double> x(100);
    std::vector<double> y(50);
    std::vector jacobian = x;
    std::vector again = y;
    std::vector product = y;
    for (int n = 0; n < 100; ++n)
      x[at(n / 2, n % 2)] = test.features(n / 2, n % 2);
    ASSERT_EQ(talus_network_predict(network, 50, order, x.data(), y.data()), 0);
    ASSERT_EQ(talus_network_jacobian(network, 50, order, x.data(), again.data(), jacobian.data()),
              0);
    ASSERT_EQ(talus_network_jacobian_vector(network, 50, order, x.data(), x.data(), again.data(),
                                            product.data()),
              0);
    for (int row = 0; row < 50; ++row) {
      EXPECT_NEAR(y[row] / values(row, 0), 1, 1e-4);
      EXPECT_NEAR(again[row] / values(row, 0), 1, 1e-4);
      EXPECT_EQ(jacobian[at(row, 1)], slopes(row, 1));
      EXPECT_NEAR(product[row], slopes(row, 0) * x[at(row, 0)] + slopes(row, 1) * x[at(row, 1)],
                  1e-3 * y[row]);
    }
  };
  std::future<void> other = std::async(std::launch::async, check, TALUS_CELLS_LAST);
  check(TALUS_CELLS_FIRST);
  other.get();
  EXPECT_EQ(talus_network_predict(network, 1, 0, nullptr, nullptr), TALUS_BAD_ARGUMENT);
  talus_network_free(network);
}

} // namespace
} // namespace talus::test
