#include "mf/reference.hpp"
#include "mf/solvers/solver.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <fmt/format.h>

#include <random>
#include <set>

namespace talus::test {
namespace {

class MfTrainer : public Parallel {
public:
  MfTrainer() {
    generate_ratings(context,
                     {.rows = 150, .columns = 600, .entries = 15'000, .rank = 2, .noise = 0.3},
                     path("train.csv"), path("test.csv"));
  }

  mf::Trainer trainer(const mf::Options& options, const Context& on) const {
    return {on, read_ratings(on, path("train.csv")), options, read_ratings(on, path("test.csv"))};
  }
  mf::Trainer trainer(const mf::Options& options) const { return trainer(options, context); }

  static std::string checksum(mf::Trainer trainer) { return mf::train(trainer).checksum(); }
  static double test_rmse(mf::Trainer trainer) {
    mf::train(trainer);
    return trainer.evaluate().test_rmse.value_or(NAN);
  }

  /// The triples of a file, with each value replaced by `change(value)`, as text.
  template <class Change>
  std::string changed(const std::string& name, Change change) const {
    std::string text;
    for (const auto& [row, column, value] : triples_of(read_ratings(context, path(name))))
      text += fmt::format("{} {} {}\n", row, column, change(value));
    return text;
  }
};

TEST_F(MfTrainer, AnyNumberOfRanksGivesTheBitsOfOne) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  const Context self(MPI_COMM_SELF);
  for (mf::Options options : {mf::Options{}, mf::Options{.bold_driver = true}, mf::adapm_options()})
    for (const int grid : {1, 3, 7}) {
      options.rank = 5;
      options.epochs = 3;
      options.grid = grid;
      options.column_lookahead = grid == 3 ? 0 : 1;
      mf::Trainer spread = trainer(options);
      mf::Trainer alone = trainer(options, self);
      EXPECT_EQ(mf::train(spread).checksum(), mf::train(alone).checksum());
      EXPECT_EQ(spread.evaluate().train_loss, alone.evaluate().train_loss);
      EXPECT_EQ(spread.evaluate().test_loss, alone.evaluate().test_loss);
    }
}

TEST_F(MfTrainer, TheSeedMattersAndTheOrderOfTheLinesDoesNot) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  std::mt19937 random(1);
  std::vector<std::string> lines(3000); // with repeated pairs, and rows longer than a run
  for (std::string& line : lines)
    line = fmt::format("u{} i{} {}\n", random() % 3, random() % 500, random() % 5);
  const auto train = [&](std::uint64_t seed) {
    std::ranges::shuffle(lines, random);
    const std::string text = std::accumulate(lines.begin(), lines.end(), std::string());
    return mf::train(context, ratings_from(text), {.rank = 3, .epochs = 2, .grid = 2, .seed = seed})
        .checksum();
  };
  const std::string first = train(1);
  EXPECT_EQ(train(1), first);
  EXPECT_NE(train(2), first);
}

TEST_F(MfTrainer, UnshuffledEpochsMatchPlainSgdOnStandardisedValues) {
  const mf::Options options{.rank = 3,
                            .epochs = 2,
                            .grid = 1,
                            .precision = mf::Precision::float64,
                            .shuffle_entries = false};
  const std::vector<std::int64_t> i{0, 0, 1, 1, 2, 2};
  const std::vector<std::int64_t> j{0, 2, 0, 1, 1, 2};
  const std::vector<double> x{12, 8, 8, 12, 12, 8}; // mean 10, deviation 2
  const Context self(MPI_COMM_SELF);
  mf::Trainer subject(self, Ratings(self, 3, 3, to_device(i), to_device(j), to_device(x)), options);
  mf::PerSide<std::vector<ReferenceRow>> expected;
  for (const mf::Side side : mf::both_sides) {
    const auto start = subject.model().factors(side).vectors.values;
    for (int row = 0; row < 3; ++row)
      expected[side].push_back({{start(row, 0), start(row, 1), start(row, 2)}, 2});
  }
  for (int n = 0; n < 12; ++n)
    reference_update(expected.rows[i[n % 6]], expected.columns[j[n % 6]], (x[n % 6] - 10) / 2,
                     options);
  double loss = 0;
  for (int n = 0; n < 6; ++n)
    loss +=
        std::pow(reference_error(expected.rows[i[n]], expected.columns[j[n]], (x[n] - 10) / 2), 2);
  const mf::Model model = mf::train(subject);
  for (const mf::Side side : mf::both_sides)
    for (int row = 0; row < 3; ++row) {
      loss += reference_penalty(expected[side][row], options);
      EXPECT_NEAR(model.factors(side).biases(row), expected[side][row].bias, 1e-12);
      EXPECT_NEAR(model.factors(side).vectors.values(row, 2), expected[side][row].factors[2],
                  1e-12);
    }
  EXPECT_NEAR(subject.evaluate().train_loss, 4 * loss / 6, 1e-12);
}

TEST_F(MfTrainer, DefaultsLearnTheFactorsAtAnyScale) {
  const double plain = test_rmse(trainer({.grid = 2}));
  EXPECT_LT(plain, 0.75 * test_rmse(trainer({.grid = 2, .start = mf::Start::zeros})));
  for (const auto& [scale, shift] :
       {std::pair{20.0, 100.0}, std::pair{1e-30, 0.0}, std::pair{1e60, 0.0}, std::pair{1.0, 1e9}}) {
    const auto change = [scale = scale, shift = shift](double x) { return x * scale + shift; };
    Ratings train = ratings_from(changed("train.csv", change));
    Ratings test = ratings_from(changed("test.csv", change));
    EXPECT_NEAR(test_rmse({context, std::move(train), {.grid = 2}, std::move(test)}) / scale, plain,
                (host_backend ? 0.005 : 0.03) * plain); // a GPU's warps race
  }
}

TEST_F(MfTrainer, DefaultsSurviveHeavyTails) {
  Ratings ratings = ratings_from(changed("train.csv", [](double x) { return std::exp(4 * x); }));
  const double deviation = ratings.summary().deviation;
  mf::Trainer subject(context, std::move(ratings));
  mf::train(subject);
  EXPECT_LT(subject.evaluate().train_rmse, deviation);
}

// The other rows of an outlier's column used to overshoot, under some seeds.
TEST_F(MfTrainer, AnySeedSurvivesOneValueThatOutweighsAllOthers) {
  const Ratings ratings =
      ratings_from(changed("train.csv", [](double x) { return std::exp(8 * x); }));
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    mf::Trainer subject(context, ratings.copy(context), {.seed = seed, .history = false});
    mf::train(subject);
    EXPECT_LT(subject.evaluate().train_rmse, ratings.summary().deviation) << seed;
    EXPECT_THAT(subject.notes(), testing::Contains(HasSubstr("than all others together")));
  }
  EXPECT_THAT(trainer({}).notes(), testing::Each(testing::Not(HasSubstr("all others"))));
}

TEST_F(MfTrainer, TinyProblemsWork) {
  for (const int rank : {1, 2048}) {
    const Ratings pair = ratings_from("a b 4.1\n");
    const auto constant = mf::train(context, ratings_from("a b 4.1\n"), {.rank = rank, .grid = 5});
    EXPECT_EQ(constant.predict(pair).rmse, 0);
    const auto model =
        mf::train(context, ratings_from("a b 1\na c 5\n"), {.rank = rank, .lambda = 0, .grid = 4});
    EXPECT_LT(model.predict(ratings_from("a b 1\na c 5\n")).rmse, 0.2);
  }
}

TEST_F(MfTrainer, ARestoredStateContinuesExactly) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  for (mf::Options options : {mf::Options{.bold_driver = true}, mf::adapm_options()}) {
    options.rank = 4;
    options.epochs = 5;
    options.grid = 3;
    mf::Trainer first = trainer(options);
    first.step();
    first.evaluate();
    first.step();
    mf::Trainer second = trainer(options);
    second.restore(*first.state());
    EXPECT_EQ(second.epoch(), 2);
    EXPECT_EQ(checksum(std::move(second)), checksum(trainer(options)));
    options.rank = 5;
    EXPECT_THROW(trainer(options).restore(*first.state()), Error);
  }
}

TEST_F(MfTrainer, TheShapeOfAGpuLearnsAsWell) {
  const auto train = [&](const Context& on) {
    Ratings ratings = read_ratings(context, path("train.csv"));
    const auto engine =
        mf::dsgd_factory().make(on, data_of(ratings), {}, {3.5, 1}, {.rank = 8, .grid = 4});
    for (int epoch = 1; epoch <= 20; ++epoch)
      engine->train(epoch, 0.6);
    return engine->squared_errors(true).train + engine->penalty();
  };
  for (const Context& gpu : gpu_shapes(context))
    EXPECT_NEAR(train(gpu) / train(context), 1, 0.03);
}

TEST_F(MfTrainer, DivergenceGivesAdviceAndNoModel) {
  for (const double step : {20.0, 1e6, 1e300}) {
    EXPECT_THAT(error_of([&] { checksum(trainer({.epochs = 2, .step = step, .lambda = 0})); }),
                HasSubstr("try a step smaller"));
    mf::Options options = mf::adapm_options();
    options.epochs = 1;
    options.step = step;
    EXPECT_THAT(error_of([&] { checksum(trainer(options)); }), HasSubstr("diverged"));
  }
}

TEST_F(MfTrainer, BadInputIsRefusedOnAllRanks) {
  for (const mf::Options& options :
       std::vector<mf::Options>{{.rank = 0}, {.epochs = -1}, {.step = NAN}, {.lambda = -1}})
    EXPECT_THROW(trainer(options), OptionError);
  if (comm.size() > 1) {
    EXPECT_THAT(error_of([&] { trainer({.epochs = comm.rank()}); }), HasSubstr("disagree"));
  }
  EXPECT_THAT(error_of([&] { mf::train(context, ratings_from("u,i,r\n")); }),
              HasSubstr("no entries"));
  const auto index = to_device<std::int64_t>({comm.rank() == comm.size() - 1 ? 2 : 0});
  EXPECT_THAT(
      error_of([&] { const Ratings r(context, 2, 3, index, index, to_device<double>({1})); }),
      HasSubstr("outside the 2 x 3 matrix"));
  if (host_backend) {
    const std::string huge =
        "%%MatrixMarket matrix coordinate real general\n4000000000 9 1\n1 1 2\n";
    EXPECT_THAT(error_of([&] { mf::train(context, ratings_from(huge), {.rank = 65'536}); }),
                HasSubstr("lower the rank"));
  }
}

TEST_F(MfTrainer, ALimitOnTimeEndsTrainingAfterAnEpoch) {
  mf::Trainer subject = trainer({.max_seconds = 1e-9});
  std::vector<int> epochs;
  mf::train(subject, [&](const mf::EpochReport& report) { epochs.push_back(report.epoch); });
  EXPECT_EQ(epochs, (std::vector{0, 1}));
}

TEST_F(MfTrainer, EveryKernelAndViewIsLabelled) {
  static std::set<std::string> labels;
  namespace tools = Kokkos::Tools::Experimental;
  static const tools::EventSet loaded = tools::get_callbacks(); // which goes on getting kernels
  tools::set_begin_parallel_for_callback(
      [](const char* name, std::uint32_t device, std::uint64_t* id) {
        labels.insert(name);
        if (loaded.begin_parallel_for != nullptr)
          loaded.begin_parallel_for(name, device, id);
      });
  tools::set_begin_parallel_reduce_callback(
      [](const char* name, std::uint32_t device, std::uint64_t* id) {
        labels.insert(name);
        if (loaded.begin_parallel_reduce != nullptr)
          loaded.begin_parallel_reduce(name, device, id);
      });
  tools::set_allocate_data_callback([](Kokkos::Tools::SpaceHandle, const char* name, const void*,
                                       std::uint64_t) { labels.insert(name); });
  checksum(trainer({.epochs = 1}));
  tools::set_callbacks(loaded);
  EXPECT_THAT(labels, testing::Contains("talus::mf::rows"));
  EXPECT_THAT(labels, testing::Each(testing::AnyOf(testing::StartsWith("talus::"),
                                                   testing::StartsWith("Kokkos::"))));
}

TEST_F(MfTrainer, FreedEntriesLeaveTheModelAsItIs) {
  mf::Options options{.rank = 8, .epochs = 3};
  const std::string usual = checksum(trainer(options));
  options.keep_entries = false;
  mf::Trainer spare = trainer(options);
  std::vector<int> epochs;
  const mf::Model model =
      mf::train(spare, [&](const mf::EpochReport& report) { epochs.push_back(report.epoch); });
  EXPECT_EQ(epochs, (std::vector{0, 1, 2, 3}));
  EXPECT_TRUE(!host_backend || model.checksum() == usual);
  EXPECT_THAT(error_of([&] { spare.step(); }), HasSubstr("has freed its entries"));
}

} // namespace
} // namespace talus::test
