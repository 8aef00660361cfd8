#include "coding/tree.hpp"
#include "support/fixtures.hpp"

#include <talus/coding/reducer.hpp>

#include <cmath>
#include <fstream>
#include <numeric>
#include <thread>

namespace talus::test {
namespace {

using coding::Reducer;
using coding::Scheme;

/// Partition p has the gradient (p + 1) x and the loss (p + 1) x[0].
double scaled_copy(const Vector<const double>& parameters, int partition,
                   const Vector<double>& gradient) {
  const Vector<double> copy("talus::test::copy", parameters.size());
  Kokkos::deep_copy(copy, parameters);
  std::vector<double> values = to_host(copy);
  for (double& value : values)
    value *= partition + 1;
  Kokkos::deep_copy(gradient, to_device(values));
  return values[0];
}

class Rounds : public Parallel {
public:
  static constexpr int length = 5000; ///< too long for MPI to send at once

  /// Round `number` has parameters that start at that number.
  static coding::Round expect_exact(Reducer& reducer, int number) {
    std::vector<double> parameters(length);
    std::iota(parameters.begin(), parameters.end(), number);
    const Vector<double> gradient("talus::test::gradient", length);
    const coding::Round round = reducer.reduce(to_device(parameters), gradient);
    const double factor = reducer.code().partitions() * (reducer.code().partitions() + 1.0) / 2;
    EXPECT_NEAR(round.loss, factor * number, 1e-8);
    const std::vector<double> found = to_host(gradient);
    double error = 0;
    for (int i = 0; i < length; ++i)
      error += std::abs(found[i] / (factor * parameters[i]) - 1);
    EXPECT_LT(error / length, 1e-11);
    return round;
  }

  // Files tell ranks of each other's progress, past the protocol.
  void signal(const std::string& name) const { const std::ofstream file(path(name)); }
  void await(const std::string& name) const {
    while (!std::filesystem::exists(path(name)))
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  int workers = std::max(1, comm.size() - 1);
  int spare = std::min(workers - 1, workers / 2);
};

TEST_F(Rounds, EveryExactSchemeGivesTheSumUnderRandomStragglers) {
  for (const Scheme scheme : {Scheme::naive, Scheme::cyclic, Scheme::fractional,
                              Scheme::partial_cyclic, Scheme::partial_fractional}) {
    Reducer reducer(context, {scheme, spare}, length,
                    {.simulation = {.random_stragglers = spare, .random_delay_seconds = 0.002}});
    const auto gradient = [&](const auto& parameters, int partition, const auto& sum) {
      EXPECT_TRUE(std::ranges::binary_search(reducer.own_partitions(), partition));
      return scaled_copy(parameters, partition, sum);
    };
    for (int run = 0; run < 2; ++run)
      reducer.run(gradient, [&] {
        for (int number = 1; number <= 10; ++number)
          expect_exact(reducer, number);
      });
    EXPECT_EQ(reducer.own_partitions().empty(), comm.size() > 1 && comm.is_root());
  }
}

// The bound is a simulated cost, which holds however slow the machine is.
TEST_F(Rounds, TheWorkersTimeCountsAsComputing) {
  Reducer reducer(context, {Scheme::naive}, length, {.simulation = {.partition_seconds = 0.02}});
  reducer.run(scaled_copy, [&] {
    const Timing timing = expect_exact(reducer, 1).timing;
    EXPECT_GE(timing.compute_seconds, 0.0199);
    EXPECT_EQ(timing.comm_seconds > 0, comm.size() > 1);
    EXPECT_NEAR(timing.compute_seconds + timing.comm_seconds + timing.wait_seconds, timing.seconds,
                1e-9);
  });
}

TEST_F(Rounds, RandomStragglersAreSeededAndChangeFromRoundToRound) {
  const auto silent_workers = [&](std::uint64_t seed) {
    Reducer reducer(
        context, {Scheme::ignore, spare}, length,
        {.simulation = {.random_stragglers = spare, .random_delay_seconds = 1e6, .seed = seed}});
    std::vector<std::vector<bool>> silent(8);
    reducer.run(scaled_copy, [&] {
      const Vector<double> parameters("talus::test::parameters", length);
      const Vector<double> gradient("talus::test::gradient", length);
      for (auto& flags : silent) {
        for (const auto& seconds : reducer.reduce(parameters, gradient).reply_seconds)
          flags.push_back(!seconds);
        EXPECT_EQ(std::ranges::count(flags, true), spare);
      }
    });
    return silent;
  };
  const auto first = silent_workers(1);
  const bool can_differ = spare > 0 && comm.is_root();
  EXPECT_EQ(silent_workers(1), first);
  EXPECT_EQ(silent_workers(2) != first, can_differ);
  EXPECT_EQ(std::ranges::count(first, first[0]) < 8, can_differ);
}

// The last rank hangs in round 1, wakes after round 50, and is needed in round 51, where rank 1
// hangs.
TEST_F(Rounds, AHungWorkerIsPassedOverAndThenSkipsToTheNewestParameters) {
  if (workers < 2)
    return;
  Reducer reducer(context, {Scheme::ignore, 1}, 1);
  const bool sleeper = comm.rank() == workers;
  std::vector<double> seen;
  const auto gradient = [&](const auto& parameters, int partition, const auto& sum) {
    const double number = scaled_copy(parameters, partition, sum) / (partition + 1);
    seen.push_back(number);
    if (sleeper) {
      signal("asleep");
      await("wake");
    }
    await("asleep");
    if (comm.rank() == 1 && number == 51)
      await("over");
    return number;
  };
  reducer.run(gradient, [&] {
    const Vector<double> sum("talus::test::gradient", 1);
    for (int number = 1; number <= 51; ++number) {
      if (number == 51)
        signal("wake");
      const coding::Round round = reducer.reduce(to_device<double>({1.0 * number}), sum);
      EXPECT_NEAR(round.loss, workers * number, 1e-9);
      EXPECT_EQ(round.reply_seconds.back().has_value(), number == 51);
    }
    signal("over");
  });
  if (sleeper) {
    EXPECT_EQ(seen, (std::vector<double>{1, 51}));
  }
}

TEST_F(Rounds, TooManyMissingWorkersAreNamedAndTheRunCanGoOn) {
  if (workers < 4)
    return;
  std::vector<int> warned;
  Reducer reducer(Context(MPI_COMM_WORLD, 1.0), {Scheme::fractional, 1}, length,
                  {.on_long_wait = [&](const auto& ranks) { warned = ranks; }});
  const auto gradient = [&](const auto& parameters, int partition, const auto& sum) {
    if (comm.rank() <= 2)
      await("wake");
    return scaled_copy(parameters, partition, sum);
  };
  reducer.run(gradient, [&] {
    EXPECT_THAT([&] { expect_exact(reducer, 1); },
                testing::ThrowsMessage<PeerTimeout>(HasSubstr("ranks 1, 2")));
    EXPECT_THAT(warned, testing::IsSupersetOf({1, 2}));
    signal("wake");
    expect_exact(reducer, 2);
  });
}

TEST_F(Rounds, FailuresReachEveryRank) {
  Reducer reducer(context, {}, length);
  const auto failing = [&](const auto& parameters, int partition, const auto& sum) {
    if (partition == workers - 1)
      throw std::runtime_error("no such row");
    return scaled_copy(parameters, partition, sum);
  };
  EXPECT_THAT(error_of([&] { reducer.run(failing, [&] { expect_exact(reducer, 1); }); }),
              HasSubstr("no such row"));
  EXPECT_EQ(error_of([&] { reducer.run(scaled_copy, [] { throw Error("disk full"); }); }),
            "disk full");
  EXPECT_THAT(error_of([&] { reducer.run(scaled_copy, [&] { reducer.reduce({}, {}); }); }),
              HasSubstr("has 0 elements"));
  EXPECT_THAT(error_of([&] { expect_exact(reducer, 1); }), HasSubstr("inside `run`"));
  reducer.run(scaled_copy, [&] { expect_exact(reducer, 2); });

  EXPECT_THAT(
      error_of([&] { Reducer(context, {}, 1, {.simulation = {.delay_seconds = {{0, 1}}}}); }),
      HasSubstr("rank 0 cannot be slowed down"));
  if (comm.size() > 1) {
    EXPECT_THAT(error_of([&] { Reducer(context, {}, comm.rank()); }), HasSubstr("disagree"));
  }
}

TEST_F(Rounds, ATreeWaitsForNoGroupsStragglerAndPassesOnFailures) {
  if (workers < 8)
    return;
  const coding::Tree tree(workers, 3);
  coding::Simulation hung;
  for (int rank = 0; tree.group(rank).size() > 0; ++rank)
    hung.delay_seconds[static_cast<int>(tree.group(rank).end) - 1] = 1e6;
  for (const Scheme scheme : {Scheme::cyclic, Scheme::fractional}) {
    Reducer reducer(context, {.scheme = scheme, .stragglers = 1, .group_size = 3}, length,
                    {.simulation = hung});
    EXPECT_EQ(reducer.own_partitions().empty(), tree.group(comm.rank()).size() > 0);
    for (int run = 0; run < 2; ++run)
      reducer.run(scaled_copy, [&] {
        for (int number = 1; number <= 5; ++number)
          expect_exact(reducer, number);
      });
    const auto failing = [](const auto&, int, const auto&) -> double {
      throw Error("no such row");
    };
    EXPECT_THAT(error_of([&] { reducer.run(failing, [&] { expect_exact(reducer, 1); }); }),
                HasSubstr("no such row"));
  }
}

} // namespace
} // namespace talus::test
