#include "io/generated_ratings.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

// What each training loop costs a GPU apart from its kernels, as Kokkos Tools see it.
namespace talus::test {
namespace {

struct Traffic {
  int copies = 0;
  int fences = 0;
  int reductions = 0; ///< which may wait, too
  int allocations = 0;

  bool operator==(const Traffic&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Traffic& traffic) {
    return out << traffic.copies << " copies, " << traffic.fences << " fences, "
               << traffic.reductions << " reductions, " << traffic.allocations << " allocations";
  }
};

Traffic traffic_of(const std::function<void()>& work) {
  namespace tools = Kokkos::Tools::Experimental;
  using Kokkos::Tools::SpaceHandle;
  static Traffic seen;
  seen = {};
  tools::set_begin_deep_copy_callback([](SpaceHandle, const char*, const void*, SpaceHandle,
                                         const char*, const void*,
                                         std::uint64_t) { ++seen.copies; });
  tools::set_begin_fence_callback([](const char* name, std::uint32_t, std::uint64_t*) {
    seen.fences += std::string_view(name).starts_with("talus::") ? 1 : 0;
  });
  tools::set_begin_parallel_reduce_callback(
      [](const char*, std::uint32_t, std::uint64_t*) { ++seen.reductions; });
  // On CUDA, each launch of a team reports an allocation of no bytes.
  tools::set_allocate_data_callback([](SpaceHandle, const char*, const void*, std::uint64_t bytes) {
    seen.allocations += bytes > 0 ? 1 : 0;
  });
  work();
  tools::set_begin_deep_copy_callback(nullptr);
  tools::set_begin_fence_callback(nullptr);
  tools::set_begin_parallel_reduce_callback(nullptr);
  tools::set_allocate_data_callback(nullptr);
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
    mf::Trainer trainer(gpu, generated_ratings(gpu, spec, false), options,
                        generated_ratings(gpu, spec, true));
    for (int epoch = 0; epoch < 4; ++epoch)
      trainer.step();
    return traffic_of([&] { trainer.step(); });
  }

  Context gpu = gpu_shaped(context, MessagePath::staged);
};

TEST_F(DeviceTraffic, TheCountersSeeWhatTheyCount) {
  EXPECT_EQ(traffic_of([&] {
              to_device(std::vector{1.0});
              fence(context.space());
            }),
            (Traffic{.copies = 1, .fences = 1, .allocations = 1}));
}

TEST_F(DeviceTraffic, AnMlpStepOnOneRankNeverWaits) {
  const Context alone = gpu_shaped(Context(MPI_COMM_SELF), MessagePath::staged);
  const Traffic short_epoch = mlp_epoch(alone, 2);
  EXPECT_EQ(mlp_epoch(alone, 12), short_epoch);
  EXPECT_EQ(short_epoch.allocations, 0);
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

} // namespace
} // namespace talus::test
