#include "core/kokkos/lanes.hpp"
#include "core/kokkos/sort.hpp"
#include "data/generate/generated_ratings.hpp"
#include "logreg/training/test_measure.hpp"
#include "mf/layout/device_entries.hpp"
#include "mf/options.hpp"
#include "mf/solvers/solver.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <random>

// The kernels that only a GPU's shape uses, against the host's code.
namespace talus::test {
namespace {

struct PassAround {
  int* widths;
  int* results;

  KOKKOS_FUNCTION void operator()(const Warp& warp) const {
    auto* shared = warp.scratch<int>(widest_warp);
    PerLane<int> own;
    warp.each([&](int lane) { shared[lane] = own[lane] = lane + warp.index(); });
    warp.join();
    const int offset = warp.broadcast<int>([&] { return warp.index(); });
    const int total = warp.sum<int>(
        [&](int lane) { return own[lane] * (shared[warp.width() - 1 - lane] - offset); });
    warp.once([&] {
      widths[warp.index()] = warp.width();
      results[warp.index()] = total;
    });
  }
};

TEST(Lanes, AWarpHasTheDevicesWidthAndItsLanesWorkTogether) {
  const auto widths = to_device(std::vector<int>(5));
  const auto results = to_device(std::vector<int>(5));
  for_each_group<Warp>("talus::test::lanes", {}, 5, PassAround{widths.data(), results.data()}, 512);
  const int width = to_host(widths)[0];
  if (const char* expected = std::getenv("TALUS_TEST_LANES")) {
    EXPECT_EQ(std::to_string(width), expected);
  }
  for (int warp = 0; warp < 5; ++warp) {
    int total = 0;
    for (int lane = 0; lane < width; ++lane)
      total += (lane + warp) * (width - 1 - lane);
    EXPECT_EQ(to_host(results)[warp], total);
  }
}

struct ByThousands {
  KOKKOS_FUNCTION bool operator()(int a, int b) const { return a / 1000 < b / 1000; }
};

TEST(DeviceSort, IsTheStandardStableSortAtAnyLength) {
  std::mt19937 random(1); // NOLINT(cert-*)
  for (const int count : {0, 1, 2, 3, 15, 16, 17, 33, 100, 1023, 1024, 5000})
    for (const int bound : {1000, 4000, 1'000'000'000}) {
      std::vector<int> values(count);
      std::ranges::generate(values, [&] { return random() % bound; });
      auto items = to_device(values);
      auto spare = to_device(values);
      stable_sort({}, items, spare, ByThousands{});
      std::ranges::stable_sort(values, ByThousands{});
      EXPECT_EQ(to_host(items), values);
    }
}

/// Each run's row and cells, wherever those lie.
auto contents_of_runs(const Vector<mf::Run>& runs, const Vector<mf::Cell<float>>& cells) {
  const std::vector<mf::Cell<float>> all = to_host(cells);
  std::vector<std::pair<io::Index, std::vector<std::pair<io::Index, float>>>> contents;
  for (const mf::Run& run : to_host(runs)) {
    contents.emplace_back().first = run.row;
    for (const mf::Cell<float>& cell : std::span(all).subspan(run.first_cell, run.length))
      contents.back().second.emplace_back(cell.column, cell.value);
  }
  return contents;
}

using DeviceKernels = Parallel;

TEST_F(DeviceKernels, TheDeviceCutsEntriesIntoTheRunsOfTheHost) {
  std::mt19937 random(2); // NOLINT(cert-*)
  std::string text;
  for (int n = 0; n < 9000; ++n) // some rows and columns have several runs, and many entries repeat
    text += std::to_string(random() % (n % 3 == 0 ? 2 : 900)) + ',' +
            std::to_string(random() % (n % 3 == 1 ? 2 : 900)) + ',' + std::to_string(n % 5) + '\n';
  const Ratings ratings = ratings_from(text);
  const int rank = comm.rank();
  for (const int size : {1, 5}) {
    const mf::Grid grid(comm, data_of(ratings), size);
    const auto placed = [&] {
      Ratings copy = ratings.copy(context);
      data::RatingsData& data = data_of(copy);
      return mf::place_entries<float>(comm, grid, std::move(data.entries),
                                      {data.rows.index_of_slot, data.columns.index_of_slot}, {});
    };
    const auto expect_same = [](const auto& found, const auto& expected) {
      EXPECT_EQ(found.first_run, expected.first_run);
      EXPECT_EQ(found.repeats, expected.repeats);
      EXPECT_TRUE(contents_of_runs(found.runs, found.cells) ==
                  contents_of_runs(expected.runs, expected.cells));
      if constexpr (requires { found.keys; }) {
        EXPECT_EQ(found.keys, expected.keys);
        EXPECT_EQ(found.first_cell, expected.first_cell);
      }
    };
    const mf::SortedEntries<float> sorted = mf::sort_entries(grid, rank, placed());
    expect_same(mf::make_blocks_on_device({}, grid, rank, placed()),
                mf::make_blocks(context.space(), grid, rank, sorted));
    expect_same(mf::cut_by_column_on_device({}, grid, rank, placed()),
                mf::cut_by_column(context.space(), sorted, grid.columns, size, 1));
    for (const auto deal : {std::optional<Random>(), {Random(1, Purpose::entry_windows)}})
      expect_same(mf::cut_by_row_on_device({}, grid, rank, placed(), 3, deal),
                  mf::cut_by_row(context.space(), sorted, grid.columns.start(size), 3, 1, deal));
  }
}

TEST_F(DeviceKernels, TestMetricsAreThoseOfPredictions) {
  Dataset data = generate_classes(context, {.rows = 900, .columns = 3});
  const auto& features = std::get<HostMatrix<double>>(data.features);
  std::for_each_n(features.data(), features.size(), [](double& x) { x = x > 0 ? 1 : 0; }); // ties
  logreg::Trainer trainer(gpu_shaped(context, MessagePath::staged), data, {.iterations = 3}, data);
  logreg::Metrics found;
  const logreg::Model model =
      logreg::train(trainer, {.on_iteration = [&](const auto& report) {
                      found = report.evaluation.test.value_or(logreg::Metrics{});
                    }});
  const logreg::Metrics expected = model.predict(data).metrics.value_or(logreg::Metrics{});
  if (!comm.is_root())
    return;
  EXPECT_NEAR(found.log_loss, expected.log_loss, 1e-12);
  EXPECT_EQ(found.accuracy, expected.accuracy);
  EXPECT_EQ(found.auc, expected.auc);
}

TEST_F(DeviceKernels, OneScoreThatIsNoNumberIsNoticedWhereverItLies) {
  const Context alone = gpu_shaped(Context(MPI_COMM_SELF), MessagePath::staged);
  const Dataset data = generate_classes(alone, {.rows = 40, .columns = 3});
  const auto& features = std::get<HostMatrix<double>>(data.features);
  double* labels = data.labels.value_or(HostVector<double>()).data();
  ASSERT_NE(labels, nullptr);
  std::transform(labels, labels + 40, labels, [](double label) { return label > 0 ? 1 : -1; });
  const auto point = to_device(std::vector<double>{1, -2, 3, 0});
  for (int row = 0; row < 40; ++row) {
    const double feature = std::exchange(features(row, 0), NAN);
    EXPECT_THROW(logreg::make_test_measure(alone, data)(point), Error) << row;
    features(row, 0) = feature;
  }
  EXPECT_NO_THROW(logreg::make_test_measure(alone, data)(point));
}

TEST_F(DeviceKernels, TheGridKnowsHowMuchOfABlockOneRowOrColumnCanHold) {
  std::string text;
  for (int n = 0; n < 100; ++n)
    text += std::to_string(n) + ',' + std::to_string(n < 10 ? 0 : n) + ",1\n";
  const Ratings ratings = ratings_from(text);
  for (const auto& [size, share] : {std::pair(1, 0.1), {5, 0.5}, {20, 1.0}})
    EXPECT_DOUBLE_EQ(mf::Grid(comm, data_of(ratings), size).heaviest_share(), share);
}

TEST(SingleWarp, IsForcedOnlyByAnExactOrder) {
  constexpr auto columnwise = mf::Algorithm::columnwise;
  const auto cause_of = [](const mf::Options& options) {
    return mf::factory_of(options.algorithm).single_warp_cause(options);
  };
  EXPECT_EQ(cause_of({.shuffle_blocks = false, .early_stop = 5}), "");
  EXPECT_EQ(cause_of({.shuffle_entries = false}), "`.shuffle_entries = 0`");
  EXPECT_EQ(cause_of({.shuffle_entries = false, .algorithm = columnwise}), "");
  EXPECT_NE(cause_of({.shuffle_blocks = false, .shuffle_entries = false, .algorithm = columnwise}),
            "");
  EXPECT_NE(cause_of({.algorithm = columnwise, .early_stop = 5}), "");
}

} // namespace
} // namespace talus::test
