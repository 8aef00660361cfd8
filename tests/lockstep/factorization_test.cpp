#include "data/generate/generated_ratings.hpp"
#include "data/ratings/ratings_data.hpp"
#include "mf/kernels/kernels.hpp"
#include "mf/kernels/pair_visitor.hpp"
#include "mf/kernels/run_visitor.hpp"
#include "support/fixtures.hpp"

#include <ucontext.h>

#include <random>

// A CPU cannot run a thousand warps at once, so these tests run the GPU's kernels as coroutines, in
// lockstep: between a warp's reading of a record and its writing, every other warp has a turn.
namespace talus::test {
namespace {

class LockstepWarp {
public:
  template <class Kernel>
  static void launch(int count, const Kernel& kernel) {
    static const Kernel* current;
    static std::vector<LockstepWarp> warps;
    current = &kernel;
    warps.resize(std::max<std::size_t>(warps.size(), count));
    void (*const start)(int) = [](int index) {
      (*current)(warps[index]);
      warps[index].done_ = true;
    };
    for (int index = 0; index < count; ++index)
      warps[index].prepare(index, reinterpret_cast<void (*)()>(start));
    for (int running = count; running > 0;) {
      running = 0;
      for (LockstepWarp& warp : std::span(warps).first(count))
        if (!warp.done_) {
          swapcontext(&scheduler, &warp.context_);
          ++running;
        }
    }
  }

  int index() const { return index_; }
  static int width() { return 4; }

  static void each(const auto& body) {
    for (int lane = 0; lane < width(); ++lane)
      body(lane);
  }
  template <class T>
  T sum(const auto& term) const {
    T total = 0;
    each([&](int lane) { total += term(lane); });
    swapcontext(&context_, &scheduler);
    return total;
  }
  static void once(const auto& body) { body(); }
  template <class T>
  static T broadcast(const auto& make) {
    return make();
  }
  void join() const { swapcontext(&context_, &scheduler); }
  template <class T>
  T* scratch(std::size_t /*count*/) const {
    return scratch_.data();
  }

private:
  void prepare(int index, void (*start)()) {
    index_ = index;
    done_ = false;
    getcontext(&context_);
    context_.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_.size()};
    context_.uc_link = &scheduler;
    makecontext(&context_, start, 1, index);
  }

  static inline ucontext_t scheduler;
  mutable ucontext_t context_{};
  mutable std::array<mf::Cell<float>, mf::Run::longest> scratch_{};
  std::vector<char> stack_ = std::vector<char>(1 << 15);
  int index_ = 0;
  bool done_ = false;
};

/// Generated ratings as one block, whose runs are of its rows or else of its columns.
class Lockstep {
public:
  Lockstep(const SyntheticRatings& spec, bool transposed)
      : train_(spec, false, transposed), test_(spec, true, transposed),
        rows_(transposed ? spec.columns : spec.rows),
        columns_((transposed ? spec.rows : spec.columns) + 1) {}

  int warps(mf::Contention contention = {}) const {
    return static_cast<int>(contention.useful_warps(std::ssize(train_.runs)));
  }

  template <class Rule>
  double test_rmse(Rule rule, int warps, bool shuffles_runs = true) {
    std::vector<double> sums(warps);
    start(Rule::with_squares);
    for (std::uint64_t epoch = 0; epoch < epochs; ++epoch)
      LockstepWarp::launch(
          warps, mf::VisitRuns<float, Rule>{
                     block(train_), rule, {shuffles_runs, true, mix(epoch)}, warps, sums.data()});
    return std::sqrt(mf::make_simd_kernels<float>()->squared_error(block(test_), [] {}) /
                     static_cast<double>(test_.cells.size()));
  }

  double pair_loss(int warps) {
    std::vector<double> sums(warps);
    start(false);
    const Random random(1, Purpose::negative_samples);
    for (int epoch = 1; epoch <= epochs; ++epoch) {
      const mf::PairPass<float> pass{block(train_), {0.5, 0.02}, random.at(epoch), true};
      LockstepWarp::launch(warps,
                           mf::VisitPairs<float>{pass, pass.run_order(), warps, sums.data()});
    }
    return mf::make_simd_kernels<float>()->rank_pairs({block(train_), {}, random}, [] {});
  }

private:
  static constexpr int epochs = 8;
  static constexpr int rank = 8;

  struct Entries {
    Entries(const SyntheticRatings& spec, bool test, bool transposed) {
      const Ratings ratings = data::generated_ratings(Context(MPI_COMM_SELF), spec, test);
      const data::RatingsData& data = data_of(ratings);
      std::map<std::pair<io::Index, io::Index>, double> sorted;
      data.entries.for_each([&](const io::Entry& entry) {
        const io::Index row = data.rows.index_of_slot[entry.row];
        const io::Index column = data.columns.index_of_slot[entry.column];
        sorted[transposed ? std::pair(column, row) : std::pair(row, column)] = entry.value - 3.5;
      });
      for (const auto& [place, value] : sorted) {
        if (runs.empty() || runs.back().row != place.first ||
            runs.back().length == mf::Run::longest)
          runs.push_back({std::ssize(cells), place.first, 0});
        cells.push_back({place.second, static_cast<float>(value)});
        ++runs.back().length;
      }
    }

    std::vector<mf::Run> runs;
    std::vector<mf::Cell<float>> cells;
  };

  void start(bool with_squares) {
    layout_ = mf::RowLayout::make<float>(rank, with_squares);
    std::vector<float> entries(rows_ + columns_);
    for (const mf::Run& run : train_.runs)
      entries[run.row] += static_cast<float>(run.length);
    for (const mf::Cell<float>& cell : train_.cells)
      ++entries[rows_ + cell.column];
    records_.assign(entries.size() * layout_.width, 0);
    const double spread = with_squares ? std::pow(rank, -0.25) : 0.07; // as the presets start
    Random random(1, Purpose::row_factors);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      float* record = &records_[i * layout_.width];
      std::generate_n(record, rank, [&] { return spread * random.normal(); });
      record[layout_.bias + mf::RowScalars<float>::trained] = 1 / std::max(1.0F, entries[i]);
    }
  }

  mf::Block<float> block(const Entries& entries) {
    return {.layout = layout_,
            .rows = records_.data(),
            .columns = {&records_[rows_ * layout_.width], columns_},
            .cells = entries.cells.data(),
            .runs = entries.runs.data(),
            .run_count = std::ssize(entries.runs)};
  }

  Entries train_;
  Entries test_;
  std::int64_t rows_;
  std::int64_t columns_;
  mf::RowLayout layout_;
  std::vector<float> records_;
};

constexpr mf::RecommenderRule<float> recommender{0.6, 0.025};

TEST(MfConcurrency, HundredsOfWarpsOnFewColumnsKeepTheErrorOfOne) {
  for (const std::int64_t columns : {10, 100}) {
    Lockstep problem({.rows = 8000, .columns = columns, .entries = 40'000, .rank = 2}, false);
    ASSERT_GT(problem.warps(), 900);
    const auto expect_kept = [&](auto rule) {
      EXPECT_LT(problem.test_rmse(rule, problem.warps()) / problem.test_rmse(rule, 1), 1.01);
    };
    expect_kept(recommender);
    expect_kept(mf::NonNegative<mf::RecommenderRule<float>>{recommender});
    expect_kept(mf::AdaPmRule<float>{0.1, 0.05});
  }
}

TEST(MfConcurrency, TheWarpsOnABlockOfTwoColumnsAreLimited) {
  Lockstep problem({.rows = 12'000, .columns = 2, .entries = 16'000, .rank = 2}, false);
  const double alone = problem.test_rmse(recommender, 1);
  const auto ratio = [&](double heaviest_share) {
    return problem.test_rmse(recommender, problem.warps({8, heaviest_share})) / alone;
  };
  EXPECT_LT(ratio(0.5), 1.01);
  EXPECT_FALSE(ratio(0) < 1.01);
}

TEST(MfConcurrency, WarpsThatShareLongRowsKeepTheErrorOfOneInAnyOrder) {
  Lockstep problem({.rows = 8000, .columns = 10, .entries = 40'000, .rank = 2}, true);
  for (const bool shuffles_runs : {true, false})
    EXPECT_LT(problem.test_rmse(recommender, 100, shuffles_runs) /
                  problem.test_rmse(recommender, 1, shuffles_runs),
              1.01);
}

TEST(MfConcurrency, HundredsOfWarpsKeepTheLossOfBpr) {
  Lockstep problem({.rows = 4000, .columns = 100, .entries = 40'000, .rank = 2}, false);
  EXPECT_LT(problem.pair_loss(problem.warps()) / problem.pair_loss(1), 1.01);
}

} // namespace
} // namespace talus::test
