#include "logreg/reference.hpp"
#include "support/fixtures.hpp"

#include "core/kokkos/allocate.hpp"
#include "logreg/kernels/gradient.hpp"
#include "logreg/metrics.hpp"

namespace talus::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

void expect_plain_results(const Context& shape, const Problem& problem, bool sparse, int count,
                          double size) {
  std::mt19937 random(count);
  std::vector<double> points(static_cast<std::size_t>(count) * (problem.columns + 1));
  std::ranges::generate(points, [&] { return std::normal_distribution<>(0, size)(random); });
  const Vector<double> gradient = to_device(std::vector<double>(problem.columns + 1, NAN));
  const double loss = logreg::make_gradient(shape, problem.dataset(sparse, 0, problem.rows))(
      to_device(points), gradient);
  const double expected = problem.summed_loss(&points[points.size() - gradient.size()]);
  EXPECT_NEAR(loss, expected, 1e-12 * (1 + expected));
  EXPECT_THAT(to_host(gradient),
              Pointwise(DoubleNear(1e-10), problem.summed_gradient(points.data())));
}

TEST(LogisticKernels, MatchThePlainFormulasAtAnyShape) {
  for (const Context& shape : {Context(), gpu_shaped(Context(), MessagePath::staged)})
    for (const auto& [rows, columns] :
         {std::pair{0, 3}, std::pair{1, 1}, std::pair{7, 8}, std::pair{33, 5}, std::pair{2503, 37},
          std::pair{70, 128}, std::pair{40, 129}, std::pair{50, 300}})
      for (const int form : {0, 1, 2})
        for (const int points : {1, 2}) {
          SCOPED_TRACE(testing::Message()
                       << rows << " x " << columns << ", form " << form << ", points " << points);
          expect_plain_results(shape, Problem(rows, columns, form == 2), form > 0, points, 0.3);
        }
}

TEST(LogisticKernels, DoNotOverflow) {
  for (const Context& shape : {Context(), gpu_shaped(Context(), MessagePath::staged)}) {
    expect_plain_results(shape, Problem(50, 4), false, 1,
                         1000); // exp of these needs a long double
    expect_plain_results(shape, Problem(5000, 1), false, 1, 1e-9); // 2^5000, as one product
  }
}

using Scores = Parallel;

TEST_F(Scores, AucCountsTiesAsHalvesOnAnyRanks) {
  for (const int levels : {1, 3, 1000}) {
    std::mt19937 random(levels);
    std::vector<double> scores;
    std::vector<double> signs;
    for (int i = 0; i < 300; ++i) {
      signs.push_back(random() % 3 == 0 ? 1 : -1);
      scores.push_back(
          (static_cast<double>(random() % levels) + (signs[i] > 0 && levels > 1 ? 1 : 0)) / levels -
          0.5);
    }
    double wins = 0;
    double pairs = 0;
    double correct = 0;
    for (int i = 0; i < 300; ++i) {
      correct += scores[i] * signs[i] > 0 || (scores[i] == 0 && signs[i] < 0) ? 1 : 0;
      for (int k = 0; k < 300 && signs[i] > 0; ++k)
        if (signs[k] < 0) {
          wins += scores[i] == scores[k] ? 0.5 : static_cast<double>(scores[i] > scores[k]);
          ++pairs;
        }
    }
    const Range own = comm.share(300);
    const auto metrics =
        logreg::measure_scores(comm, HostVector<const double>(&scores[own.begin], own.size()),
                               HostVector<const double>(&signs[own.begin], own.size()))
            .value_or(logreg::Metrics{});
    EXPECT_EQ(metrics.auc, wins / pairs);
    EXPECT_EQ(metrics.accuracy, correct / 300);
  }
}

} // namespace
} // namespace talus::test
