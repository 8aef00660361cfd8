#include "collectives/algorithms/circulant.hpp"
#include "core/kokkos/allocate.hpp"
#include "support/fixtures.hpp"

#include <talus/collectives/ring.hpp>

#include <cmath>
#include <numeric>
#include <random>
#include <thread>

namespace talus::test {
namespace {

const std::vector<RingOptions> every_transport{
    {}, {.shared_bytes = 0}, {.ranks_per_node = 1}, {.ranks_per_node = 2}, {.ranks_per_node = 3}};

class Collectives : public Parallel {
public:
  /// Whole numbers, so that every order of summation gives the same.
  static double term(std::int64_t i, int rank, int salt) {
    return static_cast<double>((i * 7 + salt) % 1009 * (rank + 1));
  }

  template <class Scalar>
  void fill(const Vector<Scalar>& values, int salt) const {
    std::vector<Scalar> host(values.size());
    for (std::int64_t i = 0; i < std::ssize(host); ++i)
      host[i] = static_cast<Scalar>(term(i, comm.rank(), salt));
    Kokkos::deep_copy(values, to_device(host));
  }

  /// Counts the elements in `range` that are not `factor` times the sum over all ranks.
  template <class Scalar>
  std::int64_t wrong_sums(const Vector<Scalar>& values, Ring::Chunk range, int salt,
                          int factor = 1) const {
    const auto host = to_host(values);
    const int weight = factor * comm.size() * (comm.size() + 1) / 2;
    std::int64_t wrong = 0;
    for (std::int64_t i = range.begin; i < range.end; ++i)
      wrong += host[i] == term(i, 0, salt) * weight ? 0 : 1;
    return wrong;
  }

  template <class Scalar>
  void check_all(Ring& ring, const Vector<Scalar>& values) const {
    const auto length = static_cast<std::int64_t>(values.size());
    const Ring::Chunk own = ring.own_chunk(length);
    fill(values, 1);
    ring.run(Collective::allreduce, values);
    EXPECT_EQ(wrong_sums(values, {0, length}, 1), 0);
    fill(values, 2);
    ring.wait(ring.start(Collective::reduce_scatter, values));
    EXPECT_EQ(wrong_sums(values, own, 2), 0);
    auto host = to_host(values);
    for (std::int64_t i = own.begin; i < own.end; ++i)
      host[i] *= 2;
    Kokkos::deep_copy(values, to_device(host));
    ring.run(Collective::allgather, values);
    EXPECT_EQ(wrong_sums(values, {0, length}, 2, 2), 0);
    EXPECT_EQ(comm.sum(own.end - own.begin), length);
    EXPECT_TRUE(own.begin % 16 == 0 || own.begin == length);
  }

  template <class Scalar>
  static Vector<Scalar> part(const Vector<Scalar>& whole, std::int64_t first, std::int64_t length) {
    return Kokkos::subview(whole, std::pair(first, first + length));
  }
};

TEST_F(Collectives, AnyLengthTypeAndTransportGivesTheSums) {
  for (const RingOptions& options : every_transport) {
    Ring ring(context, options);
    const auto floats = ring.allocate<float>(700'003);
    const auto doubles = ring.allocate<double>(70'003);
    for (const std::int64_t length : {0, 1, 17, 2048, 2049, 70'001}) {
      SCOPED_TRACE(testing::Message()
                   << "length " << length << ", transport " << &options - every_transport.data());
      check_all(ring, part(floats, 1, length));
      check_all(ring, part(doubles, 0, length));
      check_all(ring, Vector<float>("talus::test::plain", length));
    }
    check_all(ring, floats);
  }
}

TEST_F(Collectives, DeviceMemoryGivesTheSumsStagedOrDirect) {
  for (const Context& gpu : gpu_shapes(context))
    for (const RingOptions& options : {RingOptions{}, RingOptions{.ranks_per_node = 2}}) {
      Ring ring(gpu, options);
      for (const std::int64_t length : {0, 17, 2049, comm.size() == 2 ? 1'100'003 : 70'001}) {
        check_all(ring, ring.allocate<float>(length));
        check_all(ring, ring.allocate<double>(length));
      }
      // More requests than the ring holds, of which some are small.
      std::vector<std::pair<Vector<float>, Ring::Request>> started;
      for (int n = 0; n < 70; ++n) {
        const Vector<float> values("talus::test::plain", n % 3 * 1500);
        fill(values, n);
        started.emplace_back(values, ring.start(Collective::allreduce, values));
      }
      for (int n = 69; n >= 0; --n) {
        while (!ring.test(started[n].second))
          std::this_thread::yield();
        EXPECT_EQ(wrong_sums(started[n].first, {0, n % 3 * 1500}, n), 0);
      }
    }
}

TEST_F(Collectives, LongBuffersAreStreamedAndShortMemoryFallsBackToMessages) {
  for (const std::size_t limit : {1 << 30, 1 << 20}) {
    Ring ring(context, {.shared_bytes = limit});
    check_all(ring, ring.allocate<double>(comm.size() <= 3 ? 2'200'001 : 140'001));
  }
  collectives::RingNetwork network(comm, {});
  EXPECT_EQ(network.allocate_shared(4096).empty(), comm.size() == 1);
  EXPECT_TRUE(network.allocate_shared(std::size_t{1} << 46).empty());
}

TEST_F(Collectives, RoundingIsTheSameOnAllRanksInEveryRunAndInBothForms) {
  for (const RingOptions& options : {RingOptions{}, RingOptions{.ranks_per_node = 2}})
    for (const std::int64_t length : {100, 50'000}) {
      Ring ring(context, options);
      const auto values = ring.allocate<float>(length);
      const auto reduced = [&](std::initializer_list<Collective> kinds) {
        std::mt19937 random(comm.rank());
        std::vector<float> host(length);
        std::ranges::generate(host, [&] { return std::normal_distribution<float>()(random); });
        Kokkos::deep_copy(values, to_device(host));
        for (const Collective kind : kinds)
          ring.run(kind, values);
        host = to_host(values);
        return std::hash<std::string_view>()(
            {reinterpret_cast<char*>(host.data()), host.size() * sizeof(float)});
      };
      const std::size_t first = reduced({Collective::allreduce});
      EXPECT_THAT(comm.allgather(first), testing::Each(first));
      EXPECT_EQ(reduced({Collective::allreduce}), first);
      EXPECT_EQ(reduced({Collective::reduce_scatter, Collective::allgather}), first);
    }
}

TEST_F(Collectives, ManyRoundsOfQueuedRequestsWithRanksOutOfStep) {
  for (const RingOptions& options : {RingOptions{}, RingOptions{.ranks_per_node = 2}}) {
    Ring ring(context, options);
    const auto pool = ring.allocate<float>(100 * 4000);
    std::mt19937 shared(1);
    std::mt19937 own(comm.rank());
    for (int round = 0; round < 150; ++round) {
      std::vector<std::pair<Vector<float>, Ring::Request>> started;
      for (std::int64_t n = 0; n < (round == 0 ? 100 : 4); ++n) {
        const auto values = part(pool, n * 4000, static_cast<std::int64_t>(shared() % 4000));
        fill(values, round);
        started.emplace_back(values, ring.start(Collective::allreduce, values));
        if (own() % 16 == 0)
          std::this_thread::sleep_for(std::chrono::microseconds(own() % 300));
      }
      for (const auto& [values, request] : started) {
        if (own() % 2 == 0 || !ring.test(request))
          ring.wait(request);
        EXPECT_EQ(wrong_sums(values, {0, static_cast<std::int64_t>(values.size())}, round), 0);
      }
    }
  }
}

TEST_F(Collectives, AStartedReductionAdvancesWhileTheCallerIsElsewhere) {
  if (!host_backend)
    GTEST_SKIP() << "device Views are copied back in wait";
  Ring ring(context);
  const auto values = ring.allocate<float>(100'000);
  fill(values, 0);
  const Ring::Request request = ring.start(Collective::allreduce, values);
  // Rank 0 can finish only if the others' parts get done while they sit in the barrier.
  if (comm.is_root())
    ring.wait(request);
  comm.barrier();
  ring.wait(request);
  EXPECT_EQ(wrong_sums(values, {0, 100'000}, 0), 0);
}

TEST_F(Collectives, RanksThatDisagreeAllGetAnErrorAndCanGoOn) {
  const bool odd_one = comm.size() > 1 && comm.rank() == comm.size() - 1;
  const auto expected = [&](const char* text) {
    return HasSubstr(comm.size() > 1 ? text : "nothing was thrown");
  };
  for (const RingOptions& options : {RingOptions{}, RingOptions{.ranks_per_node = 2}}) {
    Ring ring(context, options);
    const auto values = ring.allocate<float>(9000);
    for (const std::int64_t length : {0, 8999})
      EXPECT_THAT(error_of([&] {
                    ring.run(Collective::allreduce, part(values, 0, odd_one ? length : 9000));
                  }),
                  expected("disagree on the length"));
    EXPECT_THAT(error_of([&] {
                  ring.run(odd_one ? Collective::allgather : Collective::allreduce, values);
                }),
                expected("disagree on the kind"));
    EXPECT_THAT(error_of([&] { ring.allocate<float>(odd_one ? 1 : 2); }),
                expected("disagree on the length"));
    check_all(ring, values);
  }
}

TEST_F(Collectives, ASilentPeerIsNamed) {
  Ring ring(Context(comm.handle(), 0.5));
  const auto values = ring.allocate<float>(10);
  std::string message;
  try {
    ring.run(Collective::allreduce,
             comm.rank() == 1 ? throw PeerTimeout("rank 1 stays away") : values);
  } catch (const PeerTimeout& timeout) {
    message = timeout.what();
  }
  comm.barrier();
  EXPECT_EQ(message.find("rank ") != std::string::npos, comm.size() > 1) << message;
  if (comm.rank() == 1) { // its second request finds the others gone
    ring.run(Collective::allreduce, values);
    EXPECT_THROW(ring.run(Collective::allreduce, values), PeerTimeout);
  }
}

// All ranks act alike, so one stands for all: `sources[c]` are the ranks in its chunk c, by
// distance.
TEST(CirculantRounds, AddEveryRankOnceInFewRoundsForAnyCount) {
  for (const int parts : {2, 8, 32})
    for (int ranks = 1; ranks <= 1100; ranks += ranks < 70 ? 1 : 53) {
      std::vector<std::vector<int>> sources(ranks, {0});
      const collectives::Rounds rounds = collectives::circulant_rounds(ranks, parts);
      int chunks_sent = 0;
      for (const auto& round : rounds) {
        const auto before = sources;
        for (const auto [distance, chunks] : round)
          for (int chunk = 0; chunk < chunks; ++chunk, ++chunks_sent)
            for (const int source : before.at(distance + chunk))
              sources[chunk].push_back(source + distance);
        EXPECT_LT(std::ssize(round), parts);
      }
      std::vector<int> all(ranks);
      std::iota(all.begin(), all.end(), 0);
      std::ranges::sort(sources[0]);
      EXPECT_EQ(sources[0], all);
      EXPECT_EQ(chunks_sent, ranks - 1);
      EXPECT_LT(std::pow(parts, std::ssize(rounds) - 1), ranks);
    }
}

TEST_F(Collectives, DataTooLongForRoundsGoesRoundTheNodesInRings) {
  Ring ring(context, {.ranks_per_node = 1});
  if (comm.size() <= 4)
    check_all(ring, ring.allocate<double>(600'001));
}

} // namespace
} // namespace talus::test
