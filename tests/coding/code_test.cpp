#include "coding/tree.hpp"
#include "support/fixtures.hpp"

#include <talus/coding/code.hpp>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

namespace talus::test {
namespace {

using coding::Code;
using coding::Scheme;

constexpr std::array exact_coded{Scheme::cyclic, Scheme::fractional, Scheme::partial_cyclic,
                                 Scheme::partial_fractional};

/// Encodes and decodes random gradients in double precision, as a run would.
class Trial {
public:
  explicit Trial(const Code& code)
      : code_(code), messages_(static_cast<std::size_t>(code.messages()) * code.workers()) {
    std::mt19937 random(code.workers());
    std::vector<double> gradients(code.partitions());
    for (double& gradient : gradients) {
      gradient = std::normal_distribution<>(0.5, 1)(random);
      truth_ += gradient;
      norms_ += std::abs(gradient);
    }
    for (int i = 0; i < std::ssize(messages_); ++i)
      for (const auto [partition, weight] : code.terms(i % code.workers(), i / code.workers()))
        messages_[i] += weight * gradients.at(partition);
  }

  /// As a share of the summed norms. A straggler's last message is missing.
  double error(const std::set<int>& stragglers) const {
    std::vector<int> arrived(code_.workers(), code_.messages());
    std::vector<double> messages = messages_;
    for (const int worker : stragglers)
      messages[--arrived[worker] * code_.workers() + worker] = 1e300;
    const auto weights = code_.decode(arrived);
    if (!weights)
      return INFINITY;
    const double sum = std::inner_product(weights->begin(), weights->end(), messages.begin(), 0.0);
    return static_cast<double>(std::abs(sum - truth_)) / norms_;
  }

private:
  Code code_;
  std::vector<double> messages_;
  long double truth_ = 0;
  double norms_ = 0;
};

void expect_exact_for_every_set(const Code& code) {
  const Trial trial(code);
  for (unsigned mask = 0; mask < 1U << code.workers(); ++mask) {
    std::set<int> stragglers;
    for (int worker = 0; worker < code.workers(); ++worker)
      if ((mask >> worker & 1) != 0)
        stragglers.insert(worker);
    // With too many stragglers it may give up, but never be wrong.
    const double error = trial.error(stragglers);
    if (std::popcount(mask) <= code.stragglers() || !std::isinf(error)) {
      ASSERT_LE(error, 1e-9) << code.workers() << " workers, s = " << code.stragglers() << ", set "
                             << mask;
    }
  }
}

void expect_exact_for_samples(const Code& code) {
  const Trial trial(code);
  std::mt19937 random(7);
  for (int sample = 0; sample < code.workers() + 200; ++sample) {
    std::set<int> stragglers;
    for (int k = 0; std::ssize(stragglers) < code.stragglers(); ++k)
      stragglers.insert(
          static_cast<int>((sample < code.workers() ? sample + k : random()) % code.workers()));
    ASSERT_LE(trial.error(stragglers), 1e-9) << code.workers() << " workers, sample " << sample;
  }
}

/// Codes do not communicate, so the ranks share the cases out.
class Codes : public Parallel {
public:
  bool my_turn() { return turn_++ % comm.size() == comm.rank(); }

private:
  int turn_ = 0;
};

TEST_F(Codes, AreExactForEverySetOfStragglersUpToTwelveWorkers) {
  for (int n = 1; n <= 12; ++n) {
    expect_exact_for_every_set(Code(n, {}));
    for (int s = 0; s < n; ++s)
      for (const Scheme scheme : exact_coded)
        if (my_turn())
          expect_exact_for_every_set(Code(n, {scheme, s}));
  }
}

TEST_F(Codes, AreExactForSampledAndConsecutiveSetsOfManyWorkers) {
  for (const auto& [n, s] : {std::pair{20, 3}, std::pair{32, 5}, std::pair{128, 15}})
    for (const Scheme scheme : exact_coded)
      if (my_turn())
        expect_exact_for_samples(Code(n, {scheme, s}));
  expect_exact_for_samples(Code(127, {Scheme::fractional, 31}));
}

TEST_F(Codes, AnyCyclicCodeThatIsAcceptedIsExact) {
  int refused = 0;
  for (int n = 13; n < 48; n += 2)
    for (int s = 1; s < n; s += 3) {
      try {
        if (my_turn())
          expect_exact_for_samples(Code(n, {Scheme::cyclic, s}));
      } catch (const OptionError&) {
        ++refused;
      }
    }
  EXPECT_GT(comm.sum(refused), 0);
}

TEST_F(Codes, TheRandomCodeIsSeededAndExactWhenSmall) {
  for (const auto& [n, s] : {std::pair{2, 1}, std::pair{4, 1}, std::pair{7, 3}, std::pair{12, 2}})
    expect_exact_for_every_set(
        Code(n, {.scheme = Scheme::cyclic, .stragglers = s, .random = true}));
  const auto weight = [](std::uint64_t seed) {
    return Code(6, {Scheme::partial_cyclic, 2, 0, true, seed}).terms(3, 1)[1].weight;
  };
  EXPECT_EQ(weight(1), weight(1));
  EXPECT_NE(weight(1), weight(2));
}

TEST_F(Codes, IllConditionedOnesAreRefusedNamingAGoodOne) {
  const auto refusal = [](int n, const coding::CodeOptions& options) {
    return error_of([&] { Code(n, options); });
  };
  EXPECT_THAT(refusal(127, {Scheme::cyclic, 31}), HasSubstr("use the scheme fractional"));
  EXPECT_THAT(refusal(31, {Scheme::partial_cyclic, 15}),
              HasSubstr("use the scheme partial-fractional"));
  EXPECT_THAT(refusal(128, {Scheme::cyclic, 15, 0, true}), HasSubstr("use the deterministic code"));
  EXPECT_THAT(refusal(3, {Scheme::fractional, 3}), HasSubstr("fewer stragglers than workers"));
  EXPECT_THAT(refusal(4, {Scheme::partial_cyclic, 1, 2}), HasSubstr("partitions must be from 3"));
  EXPECT_THAT(refusal(4, {Scheme::fractional, 1, 0, true}), HasSubstr("for the cyclic schemes"));
}

TEST_F(Codes, WorkersHoldWhatThePaperGivesThem) {
  const auto held = [](const Code& code, int worker, int message) {
    std::vector<int> partitions;
    for (const Code::Term& term : code.terms(worker, message))
      partitions.push_back(term.partition);
    return partitions;
  };
  EXPECT_EQ(held(Code(6, {Scheme::cyclic, 2}), 5, 0), (std::vector{5, 0, 1}));
  EXPECT_EQ(held(Code(6, {.stragglers = 2}), 4, 0), (std::vector{3, 4, 5}));
  const Code partial(4, {Scheme::partial_cyclic, 1, 4});
  EXPECT_EQ(partial.partitions(), 12);
  EXPECT_EQ(held(partial, 3, 0), (std::vector{6, 7}));
  EXPECT_EQ(held(partial, 3, 1), (std::vector{11, 8}));
  EXPECT_FALSE(partial.decode({2, 2, 2, 0}));
}

TEST_F(Codes, IgnoreRescalesAndNaiveWaits) {
  const Code code(4, {Scheme::ignore, 1});
  EXPECT_EQ(code.decode({1, 0, 1, 1}), (std::vector{4.0 / 3, 0.0, 4.0 / 3, 4.0 / 3}));
  EXPECT_FALSE(code.decode({1, 0, 0, 1}));
  EXPECT_FALSE(Code(4, {Scheme::naive, 1}).decode({1, 0, 1, 1}));
}

TEST(CodingTree, HasEveryWorkerInOneGroupThatIsNotTooLarge) {
  for (const int most : {2, 3, 4, 16, 32})
    for (int workers = 1; workers <= 1100; workers += workers < 80 ? 1 : 59) {
      const coding::Tree tree(workers, most);
      int next = 1;
      for (int rank = 0; rank <= workers; ++rank) {
        const Range group = tree.group(rank);
        EXPECT_LE(group.size(), most);
        for (std::int64_t member = group.begin; member < group.end; ++member, ++next) {
          ASSERT_EQ(member, next);
          ASSERT_EQ(tree.parent(next), rank);
        }
      }
      EXPECT_EQ(next, workers + 1);
    }
}

TEST_F(Codes, InATreeAreExactWithStragglersInEveryGroupAtTheStatedRedundancy) {
  std::mt19937 random(5);
  for (const auto [n, group_size, s] : {std::array{12, 3, 1}, std::array{50, 8, 2},
                                        std::array{1024, 16, 1}, std::array{1024, 32, 3}})
    for (const Scheme scheme : {Scheme::cyclic, Scheme::fractional}) {
      const Code code(n, {.scheme = scheme, .stragglers = s, .group_size = group_size});
      const coding::Tree tree(n, group_size);
      const Trial trial(code);
      for (int sample = 0; sample < 5; ++sample) {
        std::set<int> stragglers;
        for (int rank = 0; tree.group(rank).size() > 0; ++rank)
          for (int k = 0; k < s; ++k)
            stragglers.insert(
                static_cast<int>(tree.group(rank).begin - 1 + random() % tree.group(rank).size()));
        EXPECT_LE(trial.error(stragglers), 1e-9) << n << " workers";
      }
      double held = 0;
      for (int worker = 0; worker < n; ++worker)
        held += static_cast<double>(code.terms(worker, 0).size());
      EXPECT_EQ(held, n * std::pow(s + 1, tree.levels())) << n << " workers";
    }
}

TEST_F(Codes, ImpossibleTreesAreRefused) {
  EXPECT_THAT(error_of([] { Code(8, {.group_size = 1}); }), HasSubstr("2 or more"));
  EXPECT_THAT(error_of([] { Code(8, {.stragglers = 3, .group_size = 3}); }),
              HasSubstr("cannot spare 3"));
  EXPECT_THAT(error_of([] { Code(8, {.scheme = Scheme::partial_cyclic, .group_size = 3}); }),
              HasSubstr("cannot form a tree"));
}

} // namespace
} // namespace talus::test
