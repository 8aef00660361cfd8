#include "support/fixtures.hpp"

#include "train/assess.hpp"
#include "train/supervised.hpp"

#include <numeric>
#include <random>

namespace talus::test {
namespace {

using Validation = Parallel;

TEST_F(Validation, EveryStratumGivesItsShareAndIsOnBothSidesOnAnyRanks) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const double fraction = std::uniform_real_distribution<>(0.01, 0.99)(random);
    const std::array<int, 5> sizes{2, 0, 1, 3 + trial, 200};
    std::vector<int> strata;
    for (int stratum = 0; stratum < std::ssize(sizes); ++stratum)
      strata.insert(strata.end(), sizes.at(stratum), stratum);
    std::ranges::shuffle(strata, random);
    const auto whole =
        train::stratified_split(Communicator(MPI_COMM_SELF), strata, fraction, trial, "rows");
    EXPECT_EQ(whole[0].size() + whole[1].size(), strata.size());
    std::array<int, sizes.size()> held_out{};
    for (const std::int64_t row : whole[1])
      ++held_out.at(strata[row]);
    for (std::size_t stratum = 0; stratum < sizes.size(); ++stratum) {
      const int size = sizes.at(stratum);
      EXPECT_NEAR(held_out.at(stratum), fraction * size, 1);
      EXPECT_TRUE(size < 2 ? held_out.at(stratum) == 0 : held_out.at(stratum) % size > 0);
    }

    const Range own = comm.share(std::ssize(strata));
    std::vector<std::int64_t> expected;
    for (const std::int64_t row : whole[1])
      if (row >= own.begin && row < own.end)
        expected.push_back(row - own.begin);
    EXPECT_EQ(train::stratified_split(comm, std::span(strata).subspan(own.begin, own.size()),
                                      fraction, trial, "rows")[1],
              expected);
  }
}

TEST_F(Validation, AssessmentsCountTheRowsOfAllRanks) {
  const auto own = [&]<class T>(const std::vector<T>& all, std::int64_t width = 1) {
    const Range rows = comm.share(std::ssize(all) / width);
    return std::vector(all.begin() + rows.begin * width, all.begin() + rows.end * width);
  };
  const std::vector truth{0, 0, 0, 1, 1, 0};
  const std::vector predicted{0, 1, 0, 1, 0, 0};
  const Assessment classes =
      train::assess_classes(comm, {"a", "b", "c"}, own(truth), own(predicted));
  EXPECT_EQ(classes.confusion,
            (std::vector<std::vector<std::int64_t>>{{3, 1, 0}, {1, 1, 0}, {0, 0, 0}}));
  EXPECT_EQ(classes.classes[0].recall(), 0.75);
  EXPECT_EQ(classes.classes[1].precision(), 0.5);
  EXPECT_EQ(classes.classes[2].f1(), 0);
  EXPECT_EQ(classes.trivial_accuracy, 4 / 6.0);

  const Assessment labels =
      train::assess_labels(comm, {"a", "b"}, own(truth, 2), own(predicted, 2));
  EXPECT_EQ(labels.classes[0].recall(), 0);
  EXPECT_EQ(labels.classes[1].f1(), 2 / 3.0);
  EXPECT_EQ(labels.trivial_accuracy, 1 / 3.0);

  std::vector<double> values(1001);
  std::iota(values.begin(), values.end(), 0);
  const Assessment fit =
      train::assess_quantities(comm, {"y"}, own(values), own(std::vector(1001, 500.0)));
  EXPECT_NEAR(fit.outputs[0].rmse, std::sqrt((1001 * 1001 - 1) / 12.0), 1e-9);
  EXPECT_NEAR(fit.outputs[0].trivial_rmse, fit.outputs[0].rmse, 1e-9);
  ASSERT_EQ(fit.outputs[0].examples.size(), 334);
  EXPECT_EQ(fit.outputs[0].examples.back(), (std::array{999.0, 500.0}));
}

} // namespace
} // namespace talus::test
