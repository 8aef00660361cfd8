#include "logreg/kernels/gradient.hpp"
#include "logreg/kernels/softmax.hpp"
#include "logreg/reference.hpp"
#include "support/fixtures.hpp"

#include <numeric>

namespace talus::test {
namespace {

using Batches = Parallel;

void expect_plain_softmax(const Context& context, Problem problem, int classes) {
  const int block = problem.columns + 1;
  std::vector<double> point(classes * block);
  for (std::size_t at = 0; at < point.size(); ++at)
    point[at] = std::sin(static_cast<double>(at));
  std::vector<double> expected(point.size());
  std::vector<double> shares(classes);
  double loss = 0;
  for (int i = 0; i < problem.rows; ++i) {
    const int label = i * 997 % classes;
    problem.y[i] = label;
    for (int k = 0; k < classes; ++k)
      shares[k] = std::exp(static_cast<double>(problem.score(i, &point[k * block])));
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    loss -= std::log(shares[label] / total);
    for (int at = 0; at < classes * block; ++at)
      expected[at] +=
          (shares[at / block] / total - (at / block == label ? 1 : 0)) *
          (at % block < problem.columns ? problem.x[i * problem.columns + at % block] : 1);
  }
  for (const auto& [sparse, shaped] :
       {std::pair(false, context), {true, context}, {true, gpu_shapes(context).front()}}) {
    const Dataset data = problem.dataset(sparse, 0, problem.rows);
    const Vector<double> gradient("talus::test::gradient", point.size());
    EXPECT_NEAR(logreg::make_gradient(shaped, data, classes)(to_device(point), gradient), loss,
                1e-11 * loss);
    EXPECT_THAT(to_host(gradient),
                testing::Pointwise(testing::DoubleNear(1e-12 * problem.rows), expected));
  }
}

TEST_F(Batches, OfManyClassesAddUpToTheWholeGradient) {
  constexpr int classes = 20'000;
  const Problem problem(230, 3);
  const logreg::Softmax softmax(context, problem.dataset(true, 0, problem.rows), 3, classes);
  EXPECT_LT(softmax.batch_from(0).size(), problem.rows);
  expect_plain_softmax(context, problem, classes);
}

TEST_F(Batches, OfLongRowsOrColumnsAreSummedInPieces) {
  expect_plain_softmax(context, Problem(200'000, 2), 3); // whose pieces' sums are cut again
  expect_plain_softmax(context, Problem(40, 900), 5);
}

} // namespace
} // namespace talus::test
