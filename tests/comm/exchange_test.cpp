#include "comm/exchange.hpp"
#include "core/util/hash.hpp"
#include "support/fixtures.hpp"

#include <numeric>

namespace talus::test {
namespace {

using Comm = Parallel;

TEST_F(Comm, AFailureOnOneRankReachesAllWithItsKind) {
  const auto fail_from_the_middle = [&] {
    if (comm.rank() >= comm.size() / 2)
      throw std::runtime_error("rank " + std::to_string(comm.rank()));
  };
  EXPECT_EQ(error_of([&] { comm.agree(fail_from_the_middle); }),
            "rank " + std::to_string(comm.size() / 2));
  EXPECT_THROW(comm.on_root([] { throw OptionError("bad"); }), OptionError);
  EXPECT_THAT(error_of([&] { comm.on_root([] { throw std::bad_alloc(); }); }),
              HasSubstr("out of memory"));
}

TEST_F(Comm, RanksThatDisagreeAreTold) {
  const auto message = error_of([&] { comm.require_same("x", std::to_string(comm.rank())); });
  EXPECT_THAT(message, HasSubstr(comm.size() > 1 ? "disagree on x" : "nothing was thrown"));
}

TEST_F(Comm, LongMessagesAreSplit) {
  std::vector<int> sent(1000);
  std::iota(sent.begin(), sent.end(), comm.rank());
  std::vector<int> received(sent.size());
  const int next = (comm.rank() + 1) % comm.size();
  comm::Transfers transfers(comm, 333);
  transfers.receive(std::as_writable_bytes(std::span(received)), next, comm::Tag::exchange);
  transfers.send(std::as_bytes(std::span(sent)), (comm.rank() + comm.size() - 1) % comm.size(),
                 comm::Tag::exchange);
  transfers.wait();
  std::iota(sent.begin(), sent.end(), next);
  EXPECT_EQ(received, sent);
}

TEST_F(Comm, LookUpAnswersInOrderThoughRanksNeedDifferentNumbersOfRounds) {
  std::vector<int> keys(comm.rank() % 2 == 0 ? 150'000 : 0);
  std::iota(keys.begin(), keys.end(), comm.rank());
  const auto answers = comm::look_up(
      comm, keys, [&](int key) { return key % comm.size(); },
      [&](int key) { return std::to_string(key) + "@" + std::to_string(comm.rank()); });
  std::size_t right = 0;
  for (std::size_t i = 0; i < keys.size(); ++i)
    right += static_cast<std::size_t>(answers[i] == std::to_string(keys[i]) + "@" +
                                                        std::to_string(keys[i] % comm.size()));
  EXPECT_EQ(right, keys.size());
}

TEST_F(Comm, SparseCountsOfConsecutiveCallsDoNotMix) {
  const auto count = [](int call, int from, int to) -> std::int64_t {
    const std::uint64_t bits = mix(call * 10'000 + from * 100 + to);
    return bits % 3 == 0 ? call + 1 : 0;
  };
  for (int call = 0; call < 500; ++call) {
    std::vector<std::int64_t> given(comm.size());
    std::vector<std::int64_t> expected(comm.size());
    for (int peer = 0; peer < comm.size(); ++peer) {
      given[peer] = count(call, comm.rank(), peer);
      expected[peer] = count(call, peer, comm.rank());
    }
    EXPECT_EQ(comm.alltoall(given), expected);
  }
}

TEST_F(Comm, AlltoallTransposesAndCarriesTheLargestVote) {
  std::vector<std::int64_t> sent(comm.size());
  std::vector<std::int64_t> expected(comm.size());
  for (int peer = 0; peer < comm.size(); ++peer) {
    sent[peer] = 100 * comm.rank() + peer;
    expected[peer] = 100 * peer + comm.rank();
  }
  for (int winner = 0; winner < comm.size(); ++winner) {
    std::int64_t vote = comm.rank() == winner ? 7 : -comm.rank();
    EXPECT_EQ(comm.alltoall(sent, &vote), expected);
    EXPECT_EQ(vote, 7);
  }
}

} // namespace
} // namespace talus::test
