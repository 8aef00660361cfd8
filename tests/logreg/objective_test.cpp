// Several classes, weights, the L1 penalty and standardisation, against the conditions for a
// minimum.
#include "logreg/reference.hpp"
#include "support/fixtures.hpp"

#include <talus/logreg/trainer.hpp>

#include <numeric>

namespace talus::test {
namespace {

/// A Problem with class numbers for labels, a weight for each row, and columns of unlike units.
struct ClassProblem : Problem {
  int classes;
  std::vector<double> weights;

  explicit ClassProblem(int classes) : Problem(150, 7), classes(classes) {
    for (int i = 0; i < rows; ++i) {
      double* row = &x[i * columns];
      y[i] = classes > 2 && row[1] + 0.3 * row[4] > 0.4 ? 2 + i % (classes - 2)
                                                        : static_cast<int>(y[i] > 0);
      row[0] *= 20;
      row[2] += 3;
      weights.push_back(i % 4);
    }
  }

  Dataset share(const Communicator& comm, bool sparse) const {
    const Range own = comm.share(rows);
    Dataset data = dataset(sparse, static_cast<int>(own.begin), static_cast<int>(own.end));
    const HostVector<double> part("talus::test::weights", own.size());
    std::copy_n(weights.begin() + own.begin, own.size(), part.data());
    data.weights = part;
    return data;
  }

  /// Among the rows that count.
  double deviation(int column) const {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < rows; ++i) {
      const double counts = weights[i] > 0 ? 1 : 0;
      count += counts;
      sum += counts * x[i * columns + column];
      squares += counts * std::pow(x[i * columns + column], 2);
    }
    return std::sqrt(squares / count - std::pow(sum / count, 2));
  }

  /// Of every class, from the definition.
  std::vector<double> probabilities(const logreg::Model& model, int row) const {
    std::vector<double> result(classes == 2 ? 1 : 0, 1);
    for (std::size_t k = 0; k < model.intercepts().size(); ++k)
      result.push_back(
          std::exp(std::inner_product(&x[row * columns], &x[row * columns] + columns,
                                      &model.weights()(k * columns), model.intercepts()(k))));
    const double total = std::accumulate(result.begin(), result.end(), 0.0);
    for (double& p : result)
      p /= total;
    return result;
  }

  /// Of the mean weighted loss, by one block's weights and then its intercept.
  std::vector<double> slopes(const logreg::Model& model, int block, ClassWeight rule) const {
    const int own_class = classes == 2 ? 1 : block;
    std::vector<double> of_class(classes);
    for (int i = 0; i < rows; ++i)
      of_class[static_cast<int>(y[i])] += weights[i];
    const double total = std::accumulate(of_class.begin(), of_class.end(), 0.0);
    std::vector<double> sums(columns + 1);
    for (int i = 0; i < rows; ++i) {
      const double share =
          weights[i] /
          (rule == ClassWeight::none ? total : classes * of_class[static_cast<int>(y[i])]);
      const double error = probabilities(model, i)[own_class] - (y[i] == own_class ? 1 : 0);
      for (int j = 0; j <= columns; ++j)
        sums[j] += share * error * (j < columns ? x[i * columns + j] : 1);
    }
    return sums;
  }

  /// The largest element of the objective's shortest subgradient.
  double distance_from_optimum(const logreg::Model& model, const logreg::Options& options) const {
    double largest = 0;
    for (int k = 0; k < model.intercepts().extent_int(0); ++k) {
      const std::vector<double> gradient = slopes(model, k, options.class_weight);
      largest =
          std::max(largest, std::abs(options.intercept ? gradient.back() : model.intercepts()(k)));
      for (int j = 0; j < columns; ++j) {
        const double unit = options.standardize == true ? deviation(j) : 1;
        const double weight = model.weights()(k * columns + j) * unit;
        const double slope = gradient[j] / unit + 2 * options.lambda.value_or(0) * weight;
        largest =
            std::max(largest, weight == 0 ? std::abs(slope) - options.l1
                                          : std::abs(slope + std::copysign(options.l1, weight)));
      }
    }
    return largest;
  }
};

using LogregObjective = Parallel;

TEST_F(LogregObjective, EveryCombinationEndsAtItsMinimum) {
  for (const int classes : {2, 4})
    for (int bits = 0; bits < 16; ++bits) {
      SCOPED_TRACE(testing::Message() << classes << " classes, combination " << bits);
      const ClassProblem problem(classes);
      const logreg::Options options{.lambda = bits % 3 == 0 && (bits & 1) != 0 ? 0 : 0.01,
                                    .intercept = (bits & 4) != 0,
                                    .tolerance = 1e-9,
                                    .l1 = (bits & 1) != 0 ? 0.03 : 0,
                                    .standardize = (bits & 2) != 0,
                                    .class_weight = (bits & 8) != 0 ? ClassWeight::balanced
                                                                    : ClassWeight::none};
      const Context shape = bits % 5 < 2 ? gpu_shaped(context, MessagePath::staged) : context;
      const auto model = logreg::train(shape, problem.share(comm, bits % 7 < 3), options);
      EXPECT_LT(problem.distance_from_optimum(model, options), 1e-6);
      EXPECT_EQ(std::ranges::count(elements_of(model.weights()), 0) > 0, options.l1 > 0);
    }
}

TEST_F(LogregObjective, FirstOrderMethodsGetThereUnderEveryExactScheme) {
  const ClassProblem problem(3);
  for (const logreg::Optimizer optimizer : {logreg::Optimizer::gd, logreg::Optimizer::nesterov}) {
    logreg::Options options{.optimizer = optimizer,
                            .iterations = 150,
                            .lambda = 0.1,
                            .intercept = true,
                            .step = 1,
                            .l1 = 0.03,
                            .standardize = true};
    const auto best = logreg::train(context, problem.share(comm, false), options);
    EXPECT_LT(problem.distance_from_optimum(best, options), 1e-4);
    options.iterations = 5;
    const auto plain = logreg::train(context, problem.share(comm, false), options);
    for (const coding::Scheme scheme :
         {coding::Scheme::cyclic, coding::Scheme::fractional, coding::Scheme::partial_cyclic,
          coding::Scheme::partial_fractional}) {
      options.code = {scheme, comm.size() > 2 ? 1 : 0};
      const auto coded = logreg::train(context, problem.share(comm, true), options);
      for (std::size_t j = 0; j < coded.weights().size(); ++j)
        EXPECT_NEAR(coded.weights()(j), plain.weights()(j), 1e-12);
    }
  }
}

TEST_F(LogregObjective, SeveralClassesSurviveAFileAndGiveTheirProbabilities) {
  const ClassProblem problem(4);
  logreg::train(context, problem.share(comm, false), {.intercept = true}).save(path("model"));
  const auto model = logreg::Model::load(context, path("model"));
  EXPECT_THAT(model.classes(), testing::ElementsAre("0", "1", "2", "3"));
  double loss = 0;
  for (int i = 0; i < problem.rows; ++i)
    loss -=
        std::log(problem.probabilities(model, i)[static_cast<int>(problem.y[i])]) / problem.rows;
  for (const bool sparse : {false, true}) {
    const logreg::Predictions predictions = model.predict(problem.share(comm, sparse));
    EXPECT_NEAR(predictions.metrics.value_or(logreg::Metrics{}).log_loss, loss, 1e-12);
    std::vector<double> probabilities(4);
    predictions.probabilities(1, probabilities);
    EXPECT_THAT(
        probabilities,
        testing::Pointwise(
            testing::DoubleNear(1e-12),
            problem.probabilities(model, static_cast<int>(comm.share(problem.rows).begin) + 1)));
  }
}

TEST_F(LogregObjective, AStartAtTheMinimumStaysThereAndKnowsIt) {
  for (const int classes : {2, 3})
    for (const logreg::Optimizer optimizer :
         {logreg::Optimizer::lbfgs, logreg::Optimizer::nesterov}) {
      const ClassProblem problem(classes);
      logreg::Options options{
          .lambda = 0.01, .intercept = true, .tolerance = 1e-9, .l1 = 0.01, .standardize = true};
      const auto start = logreg::train(context, problem.share(comm, false), options);
      logreg::Options again = options;
      again.optimizer = optimizer;
      again.iterations = 2;
      again.tolerance = 1e-7;
      again.intercept = false; // the model brings it
      logreg::Trainer trainer(context, problem.share(comm, true), again, std::nullopt, start);
      const auto model = logreg::train(trainer, {.on_finish = [&](const logreg::Model&) {
                                         EXPECT_EQ(trainer.converged() && !trainer.stalled(),
                                                   optimizer == logreg::Optimizer::lbfgs);
                                       }});
      EXPECT_LT(problem.distance_from_optimum(model, options), 1e-6);
    }
}

TEST_F(LogregObjective, BadWeightsAndOptionsAreRefusedOnAllRanks) {
  ClassProblem problem(2);
  EXPECT_THROW(logreg::check(context, {.l1 = -1}), OptionError);
  EXPECT_THROW(logreg::check(context, {.validation_fraction = 1}), OptionError);
  problem.weights.back() = -1;
  EXPECT_THAT(error_of([&] { logreg::train(context, problem.share(comm, false)); }),
              HasSubstr("a weight is -1"));
  std::ranges::fill(problem.weights, 0);
  EXPECT_THAT(error_of([&] { logreg::train(context, problem.share(comm, false)); }),
              HasSubstr("add up to 0"));
  EXPECT_THAT(error_of([&] { write_dataset(context, path("rows"), problem.share(comm, false)); }),
              HasSubstr("would lose"));
}

} // namespace
} // namespace talus::test
