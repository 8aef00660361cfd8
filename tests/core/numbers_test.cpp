#include "core/util/exponentials.hpp"
#include "core/util/random.hpp"
#include "core/util/range.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

namespace talus::test {
namespace {

TEST(Share, CoversEveryItemOnceAndKnowsItsOwner) {
  for (int total = 0; total < 40; ++total)
    for (int parts = 1; parts < 12; ++parts) {
      std::int64_t next = 0;
      for (int part = 0; part < parts; ++part) {
        const Range range = share(total, part, parts);
        EXPECT_EQ(range.begin, next);
        EXPECT_LE(range.size() - total / parts, 1);
        for (; next < range.end; ++next)
          EXPECT_EQ(share_owner(total, next, parts), part);
      }
      EXPECT_EQ(next, total);
    }
}

TEST(Exponential, IsThatOfTheCLibraryToTheLastPlaceOrTwo) {
  Random random(1, Purpose::row_factors);
  for (int n = 0; n < 100'000; ++n) {
    const double x = -700 * std::pow(random.uniform(), 1 + n % 8);
    ASSERT_NEAR(exp_of_negative(x) / std::exp(x), 1, 0x1p-51) << x;
  }
  EXPECT_EQ(exp_of_negative(0), 1);
  for (const double x : {-701.0, -1e300, -HUGE_VAL})
    EXPECT_EQ(exp_of_negative(x), 0);
  EXPECT_TRUE(std::isnan(exp_of_negative(NAN)));
}

TEST(Permutation, IsABijectionWithAnInverse) {
  for (const std::uint64_t size : {1, 2, 3, 7, 64, 65, 1000, 4097}) {
    const Permutation order(size, size * 31);
    std::set<std::uint64_t> images;
    for (std::uint64_t i = 0; i < size; ++i) {
      images.insert(order(i));
      EXPECT_EQ(order.inverse(order(i)), i);
    }
    EXPECT_EQ(images.size(), size);
    EXPECT_EQ(*images.rbegin(), size - 1);
  }
}

TEST(Permutation, SendsAnItemAnywhereEquallyOften) {
  std::vector<int> counts(50);
  for (int key = 0; key < 50'000; ++key)
    ++counts[Permutation(50, mix(key))(7)];
  for (const int count : counts)
    EXPECT_NEAR(count, 1000, 150);
}

TEST(Random, NormalsHaveTheRightMoments) {
  Random random(1, Purpose::row_factors);
  constexpr int draws = 200'000;
  double moments[5] = {};
  for (int i = 0; i < draws; ++i) {
    const double x = random.normal();
    for (int power = 1; power < 5; ++power)
      moments[power] += std::pow(x, power) / draws;
  }
  EXPECT_NEAR(moments[1], 0, 0.01);
  EXPECT_NEAR(moments[2], 1, 0.015);
  EXPECT_NEAR(moments[4], 3, 0.1);
}

TEST(Random, SeedPurposeAndIndexEachGiveAnotherStream) {
  std::set<std::uint64_t> firsts;
  for (int seed = 0; seed < 10; ++seed)
    for (const Purpose purpose : {Purpose::row_factors, Purpose::column_factors})
      for (int i = 0; i < 100; ++i)
        firsts.insert(Random(seed, purpose).at(i / 10).at(i % 10).bits());
  EXPECT_EQ(firsts.size(), 2000U);
}

TEST(Mix, GivesThePublishedFirstOutputOfSplitMix64) {
  EXPECT_EQ(mix(golden_ratio), 0xe220a8397b1dcdafU);
}

} // namespace
} // namespace talus::test
