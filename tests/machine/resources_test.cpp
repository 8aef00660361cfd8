#include "machine/resources.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace talus::detail {
namespace {

TEST(FairThreadCount, DividesOnlyTheCoresThatRanksShare) {
  const CpuSet low(0x0fff);
  const CpuSet high(0xf000);
  EXPECT_EQ(fair_thread_count(low, std::vector{low, high}), 12);
  EXPECT_EQ(fair_thread_count(low, std::vector{low, low, low, high}), 4);
  EXPECT_EQ(fair_thread_count(high, std::vector<CpuSet>(9, high)), 1);
}

} // namespace
} // namespace talus::detail
