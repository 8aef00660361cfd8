#include "core/kokkos/allocate.hpp"
#include "mf/layout/grid.hpp"
#include "mf/solvers/dsgd/column_ring.hpp"
#include "support/fixtures.hpp"

#include <fmt/format.h>

#include <numeric>
#include <random>

namespace talus::test {
namespace {

using Schedule = Parallel;

TEST_F(Schedule, BlocksAreBalancedOnSkewedAndBandedData) {
  constexpr int size = 3000;
  constexpr int blocks = 4;
  std::string lines;
  int count = 0;
  for (int i = 0; i < size; ++i) // the first rows are the busiest, and all stay near the diagonal
    for (int j = 0; j < 5 + 4000 / (i + 20); ++j, ++count)
      lines += fmt::format("{} {} 1\n", i + 1, (i + j) % size + 1);
  const Ratings ratings = ratings_from(fmt::format(
      "%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n{2}", size, count, lines));
  const mf::Grid grid(comm, data_of(ratings), blocks);
  std::vector<std::int64_t> entries(std::size_t{blocks} * blocks);
  for (const auto& [row, column, value] : triples_of(ratings))
    ++entries[grid.rows.block_at(grid.rows.position_of(std::stoi(row) - 1)) * blocks +
              grid.columns.block_at(grid.columns.position_of(std::stoi(column) - 1))];
  for (const std::int64_t block : entries)
    EXPECT_NEAR(static_cast<double>(block * blocks * blocks) / count, 1, 0.15);
}

TEST(DefaultGrid, FollowsTheWorkersUntilBlocksGetSmall) {
  EXPECT_EQ(mf::default_grid(72'000, 10'700, 10'000'000, 1, 1), 1);
  EXPECT_EQ(mf::default_grid(72'000, 10'700, 10'000'000, 2, 8), 16);
  EXPECT_EQ(mf::default_grid(671, 9066, 80'000, 4, 64), 8);
  EXPECT_EQ(mf::default_grid(2, 1'000'000, 1'000'000, 4, 4), 2);
}

TEST(MfWavefront, ARowBlockRunsAheadWithoutWaitingForTheStratum) {
  mf::Wavefront front(3, 6, false);
  const auto first = front.claim();
  const auto second = front.claim();
  const auto slow = front.claim();
  if (!first || !second || !slow)
    FAIL() << "the first stratum was not ready";
  EXPECT_FALSE(front.claim());
  front.finish(*first);
  EXPECT_FALSE(front.claim()); // its next column block is still in use
  front.finish(*second);
  const auto ahead = front.claim().value_or(*slow);
  EXPECT_EQ(std::pair(ahead.row_block, ahead.stratum), std::pair(0, 1));
  front.finish(*slow);
  EXPECT_EQ(front.claim().value_or(*slow).row_block, 1);
  EXPECT_FALSE(front.claim()); // the last row block waits for the next rank
  front.arrive();
  EXPECT_EQ(front.claim().value_or(*first).row_block, 2);
}

// Each column block carries its own number and counts its visits, as the tasks see them.
TEST_F(Schedule, EveryTaskGetsTheRightColumnsInTheRightOrder) {

  std::string text;
  for (int j = 0; j < 40; ++j)
    text += fmt::format("{0} {0} 1\n", j);
  const Ratings ratings = ratings_from(text);
  std::mt19937 random(1);
  for (const int size : {1, 2, 3, 5, 8, 11})
    for (const int variant : {0, 1, 2}) {
      const mf::Grid grid(comm, data_of(ratings), size);
      const Range own = grid.blocks_of(comm.rank());
      const bool as_gpu = !host_backend || variant == 2;
      mf::ColumnRing<double> ring(as_gpu ? gpu_shaped(context, MessagePath::staged) : context, grid,
                                  1000, {as_gpu ? 1 : context.threads(), variant != 1});
      const auto exchange = [&](double* element, double value) {
        if (!as_gpu)
          return std::exchange(*element, value);
        const Vector<double> device(element, 1);
        const double old = to_host(device)[0];
        Kokkos::deep_copy(device, value);
        return old;
      };
      const auto last = [](mf::Records<double> records) {
        return records.data + records.count * 1000 - 1;
      };
      for (int offset = 0; offset < own.size(); ++offset) {
        exchange(ring.records(offset).data, 0);
        exchange(last(ring.records(offset)), ring.block(offset));
      }
      std::vector<int> order(size);
      std::iota(order.begin(), order.end(), 0);
      for (int sweep = 0; sweep < 3; ++sweep) {
        std::ranges::shuffle(order, random);
        ring.arrange(order);
        std::vector<int> strata(own.size());
        ring.sweep([&](int i, int j, mf::Records<double> records, const mf::Poll&) {
          const int stratum = strata[i]++;
          EXPECT_EQ(j, order[(own.begin + i + stratum) % size]);
          EXPECT_EQ(exchange(last(records), j), j);
          EXPECT_EQ(exchange(records.data, sweep * size + stratum + 1), sweep * size + stratum);
        });
        EXPECT_THAT(strata, testing::Each(size));
      }
    }
}

} // namespace
} // namespace talus::test
