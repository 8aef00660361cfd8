#include "data/generate/generated_ratings.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <set>

// What each training loop costs a GPU apart from its kernels, as Kokkos Tools see it.
namespace talus::test {
namespace {

struct Traffic {
  int copies = 0;
  int fences = 0;
  int reductions = 0; ///< which may wait, too
  int allocations = 0;
  std::uint64_t bytes_between_spaces = 0; ///< so none on a CPU

  bool operator==(const Traffic&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Traffic& traffic) {
    return out << traffic.copies << " copies, " << traffic.fences << " fences, "
               << traffic.reductions << " reductions, " << traffic.allocations << " allocations, "
               << traffic.bytes_between_spaces << " bytes";
  }
};

/// A tool that is already loaded goes on getting its events.
Traffic traffic_of(const std::function<void()>& work) {
  namespace tools = Kokkos::Tools::Experimental;
  using Kokkos::Tools::SpaceHandle;
  static Traffic seen;
  static tools::EventSet loaded;
  seen = {};
  loaded = tools::get_callbacks();
  tools::set_begin_deep_copy_callback([](SpaceHandle to, const char* to_name, const void* target,
                                         SpaceHandle from, const char* from_name,
                                         const void* source, std::uint64_t bytes) {
    ++seen.copies;
    const std::string_view origin = from_name;
    const bool fills = origin == "Scalar" || origin == "(none)"; // with one value, from the host
    seen.bytes_between_spaces += !fills && std::string_view(to.name) != from.name ? bytes : 0;
    if (loaded.begin_deep_copy != nullptr)
      loaded.begin_deep_copy(to, to_name, target, from, from_name, source, bytes);
  });
  tools::set_begin_fence_callback([](const char* label, std::uint32_t, std::uint64_t*) {
    const std::string_view name = label;
    seen.fences += name.starts_with("talus::") || name.ends_with("being value, not view") ? 1 : 0;
  });
  tools::set_begin_parallel_reduce_callback(
      [](const char* label, std::uint32_t device, std::uint64_t* id) {
        ++seen.reductions;
        if (loaded.begin_parallel_reduce != nullptr)
          loaded.begin_parallel_reduce(label, device, id);
      });
  // On CUDA, each launch of a team reports an allocation of no bytes.
  tools::set_allocate_data_callback([](SpaceHandle, const char*, const void*, std::uint64_t bytes) {
    seen.allocations += bytes > 0 ? 1 : 0;
  });
  work();
  tools::set_callbacks(loaded);
  return seen;
}

class DeviceTraffic : public Parallel {
public:
  static Traffic mlp_epoch(const Context& on, int steps) {
    const Samples samples{HostMatrix<float>("talus::test::x", 8 * steps, 5),
                          HostMatrix<double>("talus::test::y", 8 * steps, 1)};
    mlp::Trainer trainer(on, samples,
                         {.hidden = {3000, 8}, .batch = 8 * on.size(), .loss = mlp::Loss::squared});
    trainer.step();
    trainer.step();
    return traffic_of([&] { trainer.step(); });
  }

  Traffic mf_epoch(const mf::Options& options, std::int64_t entries) const {
    const SyntheticRatings spec{.rows = 300, .columns = 400, .entries = entries};
    mf::Trainer trainer(gpu, data::generated_ratings(gpu, spec, false), options,
                        data::generated_ratings(gpu, spec, true));
    for (int epoch = 0; epoch < 4; ++epoch)
      trainer.step();
    return traffic_of([&] { trainer.step(); });
  }

  /// One rank, where nothing has to travel.
  Context alone = gpu_shaped(Context(MPI_COMM_SELF), MessagePath::staged);
  Context gpu = gpu_shaped(context, MessagePath::staged);
};

TEST_F(DeviceTraffic, TheCountersSeeWhatTheyCount) {
  EXPECT_EQ(traffic_of([&] {
              to_device(std::vector{1.0});
              fence(context.space());
            }),
            (Traffic{.copies = 1,
                     .fences = 1,
                     .allocations = 1,
                     .bytes_between_spaces = host_backend ? 0 : sizeof(double)}));
}

TEST_F(DeviceTraffic, AProfilerSeesThePhasesNested) {
  namespace tools = Kokkos::Tools::Experimental;
  static std::string open;
  static std::set<std::string> seen;
  const tools::EventSet loaded = tools::get_callbacks();
  tools::set_push_region_callback(
      [](const char* name) { seen.insert(open.append("/").append(name)); });
  tools::set_pop_region_callback([] { open.erase(open.rfind('/')); });
  mf::train(gpu, data::generated_ratings(gpu, {.rows = 50, .columns = 50, .entries = 500}, false),
            {.epochs = 1});
  tools::set_callbacks(loaded);
  EXPECT_EQ(open, "");
  EXPECT_THAT(seen,
              testing::IsSupersetOf({"/talus::mf::setup/talus::mf::sort_entries",
                                     "/talus::train::loop/talus::mf::epoch/talus::mf::sweep"}));
}

TEST_F(DeviceTraffic, AnMlpStepOnOneRankNeverWaits) {
  const Traffic short_epoch = mlp_epoch(alone, 2);
  EXPECT_EQ(mlp_epoch(alone, 12), short_epoch);
  EXPECT_EQ(short_epoch.allocations, 0);
}

TEST_F(DeviceTraffic, AStepOfASmallNetworkTakesTwoLaunches) {
  namespace tools = Kokkos::Tools::Experimental;
  static int launches = 0;
  const auto launches_of = [&](int steps) {
    const Samples samples{HostMatrix<float>("talus::test::x", 128 * steps, 16),
                          HostMatrix<double>("talus::test::y", 128 * steps, 16)};
    mlp::Trainer trainer(alone, samples,
                         {.hidden = {128, 128},
                          .epochs = 1,
                          .batch = 128,
                          .loss = mlp::Loss::squared,
                          .dropout = 0.1});
    static tools::EventSet loaded;
    loaded = tools::get_callbacks();
    launches = 0;
    tools::set_begin_parallel_for_callback(
        [](const char* label, std::uint32_t device, std::uint64_t* id) {
          ++launches;
          if (loaded.begin_parallel_for != nullptr)
            loaded.begin_parallel_for(label, device, id);
        });
    trainer.step();
    tools::set_callbacks(loaded);
    return launches;
  };
  EXPECT_EQ(launches_of(12) - launches_of(2), 10 * 2);
}

TEST_F(DeviceTraffic, AStagedMlpStepCopiesEachLayerFourTimes) {
  constexpr int layers = 3;
  const Traffic few = mlp_epoch(gpu, 2);
  const Traffic many = mlp_epoch(gpu, 12);
  EXPECT_LE(many.copies - few.copies, 10 * layers * 4);
  EXPECT_LE(many.fences - few.fences, 10 * layers * 6);
  EXPECT_EQ(many.allocations, 0);
}

TEST_F(DeviceTraffic, DsgdWaitsOnceABlockAndCopiesOnlyWhatTravels) {
  const Traffic traffic = mf_epoch({.rank = 4, .grid = comm.size(), .shuffle_blocks = false}, 9000);
  // Training and testing each pass over a row of blocks. Arranging may swap each block.
  const int blocks = 2 * comm.size() + 2;
  EXPECT_EQ(traffic.reductions, blocks);
  EXPECT_LE(traffic.copies, 6 * (comm.size() - 1));
  EXPECT_EQ(traffic.fences, blocks + traffic.copies);
  EXPECT_EQ(traffic.allocations, 0);
}

TEST_F(DeviceTraffic, TheStoreCostsAFewCallsAWindowWhateverTheEntries) {
  constexpr int windows = 8;
  for (const auto algorithm : {mf::Algorithm::columnwise, mf::Algorithm::plain_sgd}) {
    const Traffic traffic =
        mf_epoch({.rank = 4, .algorithm = algorithm, .windows = windows}, 30'000);
    EXPECT_LE(traffic.copies, windows * (comm.size() == 1 ? 6 : 45)) << traffic;
    EXPECT_LE(traffic.fences, windows * (comm.size() == 1 ? 15 : 45)) << traffic;
    EXPECT_EQ(traffic.allocations, 0);
  }
}

TEST_F(DeviceTraffic, ALogisticIterationCopiesOnlyItsMessages) {
  logreg::Trainer trainer(gpu, generate_classes(gpu, {.rows = 500}),
                          {.optimizer = logreg::Optimizer::nesterov});
  const auto run = [&](int iterations) {
    return traffic_of([&] {
      trainer.run([&] {
        for (int i = 0; i < iterations; ++i)
          trainer.step();
      });
    });
  };
  run(2);
  const Traffic traffic = run(10);
  EXPECT_EQ(traffic.copies, comm.size() == 1 ? 0 : 10 * 2);
  EXPECT_LE(traffic.fences, 10 * 5);
  EXPECT_EQ(traffic.allocations, 0);
}

TEST_F(DeviceTraffic, AnLbfgsIterationWithItsTestSetWaitsAFewTimesWhateverItsHistory) {
  const Dataset data = generate_classes(alone, {.rows = 500, .columns = 200});
  logreg::Trainer trainer(alone, data, {.lambda = 1e-6, .tolerance = 0}, data);
  trainer.run([&] {
    for (int i = 0; i < 20; ++i)
      trainer.step();
    logreg::IterationReport report;
    const Traffic traffic = traffic_of([&] { report = trainer.step(); });
    EXPECT_TRUE(report.evaluation.test && report.step > 0);
    EXPECT_LE(traffic.fences, 7 + 4 * report.rounds) << traffic;
    EXPECT_EQ(traffic.copies, 0);
    EXPECT_EQ(traffic.allocations, 0);
  });
}

TEST_F(DeviceTraffic, SetUpSendsEachEntryOnceAndTakesNoneBack) {
  constexpr std::int64_t entries = 60'000;
  for (const auto algorithm : {mf::Algorithm::dsgd, mf::Algorithm::columnwise}) {
    Ratings ratings = data::generated_ratings(
        alone, {.rows = 300, .columns = 400, .entries = entries, .test_fraction = 0}, false);
    const Traffic traffic = traffic_of([&] {
      const mf::Trainer trainer(alone, std::move(ratings),
                                {.rank = 4, .algorithm = algorithm, .neighbors = 0});
    });
    EXPECT_GE(traffic.reductions, 2); // which count the runs and the repeats
    EXPECT_LE(traffic.bytes_between_spaces, 13 * entries);
  }
}

TEST_F(DeviceTraffic, TheBestStateStaysOnTheDevice) {
  const auto factorize = [&](mf::Algorithm algorithm, int patience) {
    const SyntheticRatings spec{.rows = 300, .columns = 400, .entries = 9000};
    mf::Trainer trainer(alone, data::generated_ratings(alone, spec, false),
                        {.rank = 128, .epochs = 3, .algorithm = algorithm, .patience = patience},
                        data::generated_ratings(alone, spec, true));
    return traffic_of([&] { mf::train(trainer); }).bytes_between_spaces;
  };
  constexpr std::size_t quarter_of_the_factors = 700 * 128;
  for (const auto algorithm : {mf::Algorithm::dsgd, mf::Algorithm::columnwise})
    EXPECT_LE(factorize(algorithm, 3), factorize(algorithm, 0) + quarter_of_the_factors);

  const auto learn = [&](int patience) {
    const Samples samples{HostMatrix<float>("talus::test::x", 8, 500),
                          HostMatrix<double>("talus::test::y", 8, 1)};
    mlp::Trainer trainer(
        alone, samples,
        {.hidden = {400}, .epochs = 2, .loss = mlp::Loss::squared, .patience = patience}, samples);
    return traffic_of([&] { mlp::train(trainer); }).bytes_between_spaces;
  };
  EXPECT_LE(learn(3), learn(0) + 500 * 400);
}

TEST_F(DeviceTraffic, RecommendingSendsTheItemsOnceAndTakesOnlyTheListsBack) {
  const auto recommend = [&](std::int64_t users) {
    const mf::Model model = mf::train(
        alone,
        data::generated_ratings(alone, {.rows = users, .columns = 4000, .entries = 30'000}, false),
        {.rank = 3, .epochs = 0, .neighbors = 0});
    return traffic_of([&] { mf::recommend(model, {.top = 2}, nullptr, [](const auto&) {}); });
  };
  const Traffic one_batch = recommend(1024);
  const Traffic three_batches = recommend(3 * 1024);
  EXPECT_LE(three_batches.copies - one_batch.copies, 2 * 7);
  EXPECT_LE(three_batches.bytes_between_spaces - one_batch.bytes_between_spaces, 2 * 1024 * 100);
}

} // namespace
} // namespace talus::test
