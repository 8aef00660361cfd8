#include "machine/placement.hpp"
#include "machine/ring_order.hpp"

#include <talus/core/error.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>

namespace talus::test {
namespace {

machine::Topology pretend(const char* shape) {
  setenv("HWLOC_SYNTHETIC", shape, 1);
  machine::Topology topology = machine::discover_topology();
  unsetenv("HWLOC_SYNTHETIC");
  return topology;
}

std::vector<std::string> places(const machine::Topology& topology,
                                const std::vector<machine::CpuSet>& allowed) {
  std::vector<std::string> result;
  for (int rank = 0; rank < std::ssize(allowed); ++rank) {
    const machine::Placement placement = machine::place_rank(topology, allowed, rank);
    result.push_back(machine::to_ranges(placement.cpus()) + (placement.exclusive ? "" : " shared") +
                     (placement.spans_domains ? " wide" : ""));
  }
  return result;
}

TEST(Topology, FindsPackagesDomainsAndCores) {
  const machine::Topology topology = pretend("pack:2 numa:2 core:3 pu:2");
  EXPECT_FALSE(topology.this_system);
  EXPECT_EQ(topology.packages, 2);
  EXPECT_EQ(topology.cores.size(), 12U);
  EXPECT_EQ(machine::to_ranges(topology.domains.at(3).cpus), "18-23");
  EXPECT_LT(topology.distances[0][1], topology.distances[0][2]);
  EXPECT_THROW(pretend("no such shape"), Error);
  unsetenv("HWLOC_SYNTHETIC");
}

TEST(Topology, MemoryWithoutProcessorsIsNoDomain) {
  for (const char* shape : {"[numa] pack:2 [numa] core:8 pu:2", "pack:2 [numa] [numa] core:8 pu:2",
                            "[numa] [numa] pack:2 [numa] [numa] core:8 pu:2"}) {
    const machine::Topology topology = pretend(shape);
    ASSERT_EQ(topology.domains.size(), 2U) << shape;
    EXPECT_EQ(machine::to_ranges(topology.domains[1].cpus), "16-31");
    EXPECT_EQ(topology.distances.size(), 2U);
    EXPECT_EQ(places(topology, {topology.cpus()}), std::vector<std::string>{"0-31 wide"});
  }
}

TEST(Placement, RanksDivideWhatTheyShareAndStayInsideWhatTheyWereGiven) {
  using Places = std::vector<std::string>;
  const machine::Topology topology = pretend("pack:2 numa:1 core:2 pu:2");
  const machine::CpuSet all(0xff);
  EXPECT_EQ(places(topology, {all}), Places{"0-7 wide"});
  EXPECT_EQ(places(topology, {all, all}), (Places{"0-3", "4-7"}));
  EXPECT_EQ(places(topology, {0x0f, 0xf0, 0x0f, 0xf0}), (Places{"0-1", "4-5", "2-3", "6-7"}));
  EXPECT_EQ(places(topology, {all, 0x0f}), (Places{"4-7", "0-3"}));
  EXPECT_EQ(places(topology, {0x05, 0x05, 0x05}), (Places{"0 shared", "0 shared", "2 shared"}));
}

/// The longest link, and the sum of the links.
std::pair<std::int64_t, std::int64_t> cost(const machine::Distances& distances,
                                           const std::vector<int>& ring) {
  std::pair<std::int64_t, std::int64_t> result;
  for (std::size_t i = 0; i < ring.size(); ++i) {
    const std::int64_t link = distances[ring[i]][ring[(i + 1) % ring.size()]];
    result = {std::max(result.first, link), result.second + link};
  }
  return result;
}

TEST(RingOrder, UsesOnlyDirectLinksOfATwistedHypercubeHoweverItIsNumbered) {
  std::vector<int> names{0, 1, 2, 3, 4, 5, 6, 7};
  const std::vector<int> members = names;
  std::mt19937 random(1);
  for (int trial = 0; trial < 30; ++trial, std::ranges::shuffle(names, random)) {
    machine::Distances distances(8, std::vector<std::int64_t>(8, 31));
    for (const auto& [a, b] : {std::pair{0, 1}, std::pair{2, 3}, std::pair{4, 5}, std::pair{6, 7},
                               std::pair{0, 3}, std::pair{1, 2}, std::pair{4, 7}, std::pair{5, 6},
                               std::pair{0, 7}, std::pair{1, 6}, std::pair{2, 4}, std::pair{3, 5}})
      distances[names[a]][names[b]] = distances[names[b]][names[a]] = 21;
    const auto ring = machine::shortest_ring(distances, members);
    EXPECT_TRUE(std::ranges::is_permutation(ring, members));
    EXPECT_EQ(cost(distances, ring).first, 21);
  }
}

TEST(RingOrder, MatchesBruteForceAndCopesWithManyDomains) {
  std::mt19937 random(2);
  for (const int size : {1, 2, 4, 5, 6, 7, 8, 32}) {
    machine::Distances distances(size, std::vector<std::int64_t>(size, 10));
    for (int a = 0; a < size; ++a)
      for (int b = 0; b < a; ++b)
        distances[a][b] = distances[b][a] = 11 + static_cast<int>(random() % 6) * 4;
    std::vector<int> order(size);
    std::iota(order.begin(), order.end(), 0);
    const auto ring = machine::shortest_ring(distances, order);
    EXPECT_TRUE(std::ranges::is_permutation(ring, order));
    for (bool more = true; more;
         more = size <= 8 && std::next_permutation(order.begin() + 1, order.end()))
      EXPECT_LE(cost(distances, ring), cost(distances, order));
  }
}

} // namespace
} // namespace talus::test
