#include "mf/layout/windowed_entries.hpp"
#include "mf/solvers/solver.hpp"
#include "mf/solvers/store_sgd/damping.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <set>

namespace talus::test {
namespace {

using mf::Algorithm;
using store::Technique;

class Windowed : public Parallel {
public:
  static constexpr std::array algorithms{Algorithm::columnwise, Algorithm::plain_sgd};
  static constexpr std::int64_t entries = 13'500;

  Windowed() {
    generate_ratings(context,
                     {.rows = 300, .columns = 200, .entries = 15'000, .rank = 2, .noise = 0.3},
                     path("train.csv"), path("test.csv"));
  }

  mf::Trainer trainer(const mf::Options& options) const {
    return {context, read_ratings(context, path("train.csv")), options,
            read_ratings(context, path("test.csv"))};
  }

  mf::EpochReport last_epoch(const mf::Options& options) const {
    mf::EpochReport last;
    mf::Trainer subject = trainer(options);
    mf::train(subject, [&](const mf::EpochReport& report) { last = report; });
    return last;
  }

  store::Statistics traffic(const mf::Options& options) const {
    return last_epoch(options).traffic.value_or(store::Statistics{});
  }
};

TEST_F(Windowed, EveryEntryIsInOneWindowAndWorkersKeepToTheirOwnLines) {
  using Entry = std::tuple<io::Index, io::Index, float>;
  Ratings ratings = read_ratings(context, path("train.csv"));
  data::RatingsData& data = data_of(ratings);
  const mf::Grid grid(comm, data, 5);
  const auto sorted = mf::sort_entries(
      grid, comm.rank(),
      mf::place_entries<float>(comm, grid, std::move(data.entries),
                               {data.rows.index_of_slot, data.columns.index_of_slot}, {}));
  std::multiset<Entry> expected;
  for (io::Index row = 0; row + 1 < sorted.starts.size(); ++row)
    for (std::int64_t at = sorted.starts[row]; at < sorted.starts[row + 1]; ++at)
      expected.emplace(row, sorted.cells(at).column, sorted.cells(at).value);

  const io::Index columns = grid.columns.start(5);
  for (const auto& cut : {mf::cut_by_column(context.space(), sorted, grid.columns, 5, 3),
                          mf::cut_by_row(context.space(), sorted, columns, 7, 3, std::nullopt),
                          mf::cut_by_row(context.space(), sorted, columns, 7, 3,
                                         Random(1, Purpose::entry_windows))}) {
    const auto cells = to_host(cut.cells);
    const auto runs = to_host(cut.runs);
    std::multiset<Entry> found;
    std::map<store::Key, int> worker_of;
    for (int part = 0; part < 3 * cut.windows(); ++part) {
      const auto& keys = cut.keys[part / 3];
      for (const mf::Run& run :
           std::span(runs.data() + cut.first_run[part], runs.data() + cut.first_run[part + 1])) {
        EXPECT_EQ(worker_of.try_emplace(cut.by_column ? keys.at(run.row) : run.row, part % 3)
                      .first->second,
                  part % 3);
        for (const auto& cell : std::span(&cells[run.first_cell], run.length))
          found.emplace(cut.by_column ? cell.column : run.row,
                        keys.at(cut.by_column ? run.row : cell.column), cell.value);
      }
      EXPECT_EQ(std::ssize(found), cut.first_cell[part + 1]);
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(Damped, OnlyPopularColumnsLoseMuchOfTheirMoveAndNoneOfTheirState) {
  const mf::RowLayout layout = mf::RowLayout::make<double>(2, true);
  const Matrix<double> records("talus::test::records", 3, layout.width);
  const Vector<double> flat(records.data(), records.size());
  const auto fill = [&](double value) {
    std::vector<double> values(records.size(), value);
    values[layout.bias + 2] = 1e-30;                // countless entries
    values[2 * layout.width + layout.bias + 2] = 1; // one
    Kokkos::deep_copy(flat, to_device(values));
  };
  const auto slots = to_device<io::Index>({2, 0});
  mf::Damping<double> damping(gpu_shaped(Context(), MessagePath::staged), layout, 8, 64);
  fill(1);
  damping.remember(records, slots);
  fill(16);
  damping.shorten_moves(records, slots, 0, 0.6);
  const std::vector<double> found = to_host(flat);
  for (const int at : {0, 1, layout.bias}) {
    EXPECT_NEAR(found[at], 2, 1e-9); // eight such moves go half the way
    EXPECT_EQ(found[layout.width + at], 16);
    EXPECT_NEAR(found[2 * layout.width + at], 16, 0.5);
  }
  EXPECT_EQ(std::pair(found[layout.padded_rank], found[layout.bias + 1]), std::pair(16.0, 16.0));
}

TEST_F(Windowed, TheStartPointAndItsLossAreThoseOfDsgd) {
  const mf::Metrics expected = trainer({.rank = 5}).evaluate();
  for (const Algorithm algorithm : algorithms) {
    mf::Trainer subject = trainer({.rank = 5, .algorithm = algorithm});
    EXPECT_EQ(subject.model().checksum(), trainer({.rank = 5}).model().checksum());
    EXPECT_NEAR(subject.evaluate().train_loss, expected.train_loss, 1e-12);
    EXPECT_NEAR(subject.evaluate().test_loss.value_or(0), expected.test_loss.value_or(1), 1e-12);
  }
}

TEST_F(Windowed, EverySettingLearnsAsWellAsDsgd) {
  const mf::Options plain{.rank = 4, .epochs = 12};
  const double expected = last_epoch(plain).metrics.test_rmse.value_or(0);
  std::vector settings(7, plain);
  settings[1].store = {Technique::replication_only, true};
  settings[2].store = {Technique::relocation_only};
  settings[3].store = {Technique::full_replication};
  settings[4].column_lookahead = 0;
  settings[5].announce_rows = false;
  settings[6].synchronous = true;
  for (const Algorithm algorithm : algorithms)
    for (mf::Options& options : settings) {
      options.algorithm = algorithm;
      options.windows = 8;
      EXPECT_NEAR(last_epoch(options).metrics.test_rmse.value_or(0) / expected, 1, 0.03)
          << "setting " << &options - settings.data();
    }
}

TEST_F(Windowed, TheSettingsShowInTheTraffic) {
  const bool several = comm.size() > 1;
  for (const Algorithm algorithm : algorithms) {
    const mf::Options plain{.rank = 4, .epochs = 1, .algorithm = algorithm};
    const store::Statistics usual = traffic(plain);
    EXPECT_GT(usual.local_accesses, 0);
    EXPECT_EQ(usual.remote_accesses, 0);
    EXPECT_EQ(usual.relocations > 0, several);
    EXPECT_EQ(usual.replicas > 0, several && algorithm == Algorithm::plain_sgd);
    std::vector settings(4, plain);
    settings[0].column_lookahead = 0;
    settings[1].announce_rows = false;
    settings[1].store.random_homes = true;
    settings[2].store.technique = Technique::replication_only;
    settings[3].synchronous = true;
    EXPECT_EQ(traffic(settings[0]).remote_accesses > 0, several);
    EXPECT_EQ(traffic(settings[1]).remote_accesses > 0, several);
    EXPECT_EQ(traffic(settings[2]).relocations, 0);
    // Only replicas have anything to send when a window waits.
    EXPECT_EQ(traffic(settings[3]).bytes > usual.bytes, usual.replicas > 0);
  }
}

TEST_F(Windowed, EarlyStopEndsEachWorkersEpoch) {
  for (const Algorithm algorithm : algorithms) {
    mf::Options options{.rank = 4, .epochs = 1, .algorithm = algorithm, .early_stop = 1};
    const std::int64_t workers = comm.sum(host_backend ? context.threads() : 1);
    mf::Trainer subject = trainer(options);
    EXPECT_EQ(subject.step().updates, workers);
    const auto biases = subject.model().factors(mf::Side::rows).biases;
    const std::int64_t moved = comm.sum(std::count_if(biases.data(), biases.data() + biases.size(),
                                                      [](double b) { return b != 0; }));
    EXPECT_THAT(moved, testing::AllOf(testing::Ge(comm.size()), testing::Le(workers)));
    options.early_stop = 333;
    EXPECT_EQ(last_epoch(options).updates, 333 * workers);
    options.early_stop = entries;
    EXPECT_EQ(last_epoch(options).updates, entries);
  }
}

TEST_F(Windowed, OneThreadARankRepeatsItself) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  if (context.threads() > 1)
    return;
  for (const Algorithm algorithm : algorithms) {
    mf::Options options{.rank = 4, .epochs = 3, .algorithm = algorithm};
    const auto checksum = [](mf::Trainer subject) { return mf::train(subject).checksum(); };
    const std::string first = checksum(trainer(options));
    EXPECT_EQ(checksum(trainer(options)), first);
    mf::Trainer begun = trainer(options);
    begun.step();
    mf::Trainer resumed = trainer(options);
    resumed.restore(*begun.state());
    EXPECT_EQ(resumed.model().checksum(), begun.model().checksum());
    if (algorithm == Algorithm::columnwise) {
      EXPECT_EQ(checksum(std::move(resumed)), first);
    }
    for (bool* shuffle : {&options.shuffle_blocks, &options.shuffle_entries}) {
      *shuffle = false;
      EXPECT_NE(checksum(trainer(options)), first);
      *shuffle = true;
    }
  }
}

// A resumed store has its keys elsewhere than an unbroken one, and that must not show.
TEST_F(Windowed, ColumnwiseResumesBitForBit) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  if (context.threads() > 1)
    return;
  for (const Technique technique : {Technique::all, Technique::replication_only,
                                    Technique::relocation_only, Technique::full_replication})
    for (int variant = 0; variant < 6; ++variant) {
      mf::Options options = variant == 1 ? mf::adapm_options() : mf::Options{};
      options.rank = 4;
      options.epochs = 4;
      options.algorithm = Algorithm::columnwise;
      options.seed = variant;
      options.windows = variant == 2 ? 2 * comm.size() : 0;
      options.synchronous = variant == 3;
      options.announce_rows = variant != 4;
      options.shuffle_blocks = variant != 5;
      options.store.technique = technique;
      mf::Trainer unbroken = trainer(options);
      unbroken.step();
      unbroken.step();
      mf::Trainer resumed = trainer(options);
      resumed.restore(*unbroken.state());
      EXPECT_EQ(mf::train(resumed).checksum(), mf::train(unbroken).checksum())
          << "technique " << static_cast<int>(technique) << ", variant " << variant;
    }
}

TEST_F(Windowed, TheShapeOfAGpuLearnsAsWell) {
  for (const Algorithm algorithm : algorithms) {
    const auto loss = [&](const Context& on) {
      Ratings ratings = read_ratings(context, path("train.csv"));
      const mf::SolverFactory factory = mf::factory_of(algorithm);
      const mf::Options options =
          factory.complete(on, data_of(ratings), {.rank = 8, .algorithm = algorithm, .windows = 8});
      const auto engine = factory.make(on, data_of(ratings), {}, {3.5, 1}, options);
      for (int epoch = 1; epoch <= 12; ++epoch)
        engine->train(epoch, 0.6);
      return engine->squared_errors(true).train + engine->penalty();
    };
    for (const Context& gpu : gpu_shapes(context))
      EXPECT_NEAR(loss(gpu) / loss(context), 1, 0.03);
  }
}

} // namespace
} // namespace talus::test
