#include "logreg/reference.hpp"
#include "support/fixtures.hpp"

#include <talus/logreg/trainer.hpp>

#include <Eigen/Cholesky>

#include <numeric>

namespace talus::test {
namespace {

using coding::Scheme;
using logreg::Optimizer;
using testing::DoubleNear;
using testing::Pointwise;

std::vector<double> point_of(const logreg::Model& model) {
  std::vector<double> point(model.weights().data(),
                            model.weights().data() + model.weights().size());
  point.push_back(model.intercepts()(0));
  return point;
}

/// The minimum with an intercept, by Newton's method.
std::vector<double> newton(const Problem& problem, double lambda) {
  const int size = problem.columns + 1;
  Eigen::VectorXd point = Eigen::VectorXd::Zero(size);
  for (int iteration = 0; iteration < 20; ++iteration) {
    Eigen::VectorXd gradient =
        Eigen::VectorXd::Map(problem.summed_gradient(point.data()).data(), size);
    Eigen::MatrixXd hessian = Eigen::MatrixXd::Zero(size, size);
    for (int i = 0; i < problem.rows; ++i) {
      Eigen::VectorXd row = Eigen::VectorXd::Ones(size);
      std::copy_n(&problem.x[i * problem.columns], problem.columns, row.data());
      const double p = 1 / (1 + std::exp(-row.dot(point)));
      hessian += p * (1 - p) * row * row.transpose();
    }
    for (int j = 0; j < problem.columns; ++j) {
      gradient[j] += 2 * lambda * problem.rows * point[j];
      hessian(j, j) += 2 * lambda * problem.rows;
    }
    point -= hessian.llt().solve(gradient);
  }
  return {point.data(), point.data() + size};
}

class Logreg : public Parallel {
public:
  /// Unevenly, and the last of several ranks has none.
  Dataset spread(const Problem& whole, bool sparse = false) const {
    const auto start = [&](int rank) {
      return std::min(whole.rows, whole.rows * rank * rank /
                                      std::max(1, (comm.size() - 1) * (comm.size() - 1)));
    };
    return whole.dataset(sparse, start(comm.rank()), start(comm.rank() + 1));
  }

  /// Wherever a worker can be spared, the first one is asleep.
  logreg::Options coded(logreg::Options options, Scheme scheme) const {
    options.code = {scheme, comm.size() > 2 ? 1 : 0};
    if (comm.size() > 2 && (scheme == Scheme::cyclic || scheme == Scheme::fractional))
      options.reducer.simulation.delay_seconds[1] = 1e6;
    return options;
  }

  Problem problem{203, 6};
  static constexpr std::array exact{Scheme::naive, Scheme::cyclic, Scheme::fractional,
                                    Scheme::partial_cyclic, Scheme::partial_fractional};
};

TEST_F(Logreg, FirstOrderMethodsFollowTheirFormulasUnderEveryExactScheme) {
  constexpr double lambda = 0.01;
  for (const Optimizer optimizer : {Optimizer::gd, Optimizer::nesterov}) {
    std::vector<double> b(7);
    std::vector<double> u(7);
    std::vector<double> objectives;
    for (int t = 0; t < 8; ++t) {
      const double theta = optimizer == Optimizer::gd ? 1 : 2.0 / (t + 2);
      std::vector<double> z(7);
      for (int j = 0; j < 6; ++j)
        z[j] = (1 - theta) * b[j] + theta * u[j];
      const std::vector<double> gradient = problem.summed_gradient(z.data());
      double penalty = 0;
      for (int j = 0; j < 6; ++j) {
        const double next = z[j] - 2 / (1 + t / 10.0) * (gradient[j] / 203 + 2 * lambda * z[j]);
        u[j] = b[j] + (next - b[j]) / theta;
        b[j] = next;
        penalty += lambda * next * next;
      }
      objectives.push_back(problem.summed_loss(b.data()) / 203 + penalty);
    }
    for (const Scheme scheme : exact) {
      const logreg::Options options{.optimizer = optimizer,
                                    .iterations = 8,
                                    .lambda = lambda,
                                    .intercept = false,
                                    .step = 2,
                                    .schedule = optim::Schedule::inverse,
                                    .standardize = false};
      std::vector<double> reported;
      const auto model = logreg::train(
          context, spread(problem, optimizer == Optimizer::gd), coded(options, scheme),
          {[&](const auto& report) { reported.push_back(report.evaluation.objective); }});
      EXPECT_THAT(point_of(model), Pointwise(DoubleNear(1e-12), b));
      EXPECT_THAT(reported, Pointwise(DoubleNear(1e-12),
                                      comm.is_root() ? objectives : std::vector<double>()));
    }
  }
}

// Times in seconds and in milliseconds: one column of them, or a start and an end.
TEST_F(Logreg, LbfgsFindsTheMinimumThoughColumnsNearlyCancel) {
  constexpr double lambda = 1e-3;
  for (const double offset : {1.7e9, 1.7e12})
    for (const double spread : {0.0, 1e7, 1e9}) {
      // `times` is `plain` in other variables, whose weights are too small for a penalty to matter.
      Problem plain = problem;
      Problem times = problem;
      for (int i = 0; i < problem.rows; ++i) {
        double* row = &plain.x[i * problem.columns];
        row[2] *= 1e3;
        row[3] *= spread;
        double* shifted = &times.x[i * problem.columns];
        shifted[2] = offset + row[3] + row[2];
        shifted[3] = spread > 0 ? offset + row[3] : 0;
      }
      const std::vector<double> best = newton(plain, lambda);
      const double minimum =
          plain.summed_loss(best.data()) / plain.rows +
          lambda * std::inner_product(best.begin(), best.end() - 1, best.begin(), 0.0);
      logreg::Trainer trainer(context, this->spread(times),
                              {.lambda = lambda, .standardize = false});
      logreg::train(trainer, {.on_finish = [&](const logreg::Model&) {
                      // In milliseconds, rounding may keep it from knowing that it has arrived.
                      EXPECT_TRUE(offset > 1e10 || (trainer.converged() && !trainer.stalled()))
                          << offset << ' ' << spread;
                      EXPECT_NEAR(trainer.evaluate().objective, minimum, 1e-5)
                          << offset << ' ' << spread;
                    }});
    }
}

TEST_F(Logreg, LbfgsFindsNewtonsMinimumInAnyUnits) {
  for (const Scheme scheme : exact) {
    const auto model =
        logreg::train(context, spread(problem, true), coded({.standardize = false}, scheme));
    EXPECT_THAT(point_of(model), Pointwise(DoubleNear(1e-5), newton(problem, 1.0 / 203)));
  }
  for (int at = 0; at < std::ssize(problem.x); ++at)
    problem.x[at] *= std::pow(100, at % 6 - 2);
  const auto model =
      logreg::train(context, spread(problem), {.iterations = 40, .lambda = 0, .intercept = true});
  EXPECT_NEAR(problem.summed_loss(point_of(model).data()),
              problem.summed_loss(newton(problem, 0).data()), 1e-9);
}

TEST_F(Logreg, TheDefaultStepNeverRaisesTheObjective) {
  double last = std::log(2);
  logreg::train(context, spread(Problem(50, 20, true)),
                {.optimizer = Optimizer::gd, .iterations = 30, .intercept = true},
                {[&](const auto& report) {
                  EXPECT_LT(report.evaluation.objective, last);
                  last = report.evaluation.objective;
                }});
}

TEST_F(Logreg, NoRowIsDroppedWhenThereAreMorePartitionsThanRows) {
  Problem tiny(3, 2);
  tiny.y = {1, -1, 1};
  const auto model = logreg::train(context, spread(tiny, true),
                                   coded({.standardize = false}, Scheme::partial_cyclic));
  EXPECT_THAT(point_of(model), Pointwise(DoubleNear(1e-5), newton(tiny, 1.0 / 3)));
}

TEST_F(Logreg, ARestoredStateGoesOnBitForBit) {
  for (const Optimizer optimizer : {Optimizer::nesterov, Optimizer::lbfgs}) {
    logreg::Trainer trainer(context, spread(problem),
                            coded({.optimizer = optimizer}, Scheme::fractional));
    EXPECT_THAT(error_of([&] { trainer.step(); }), HasSubstr("inside `Trainer::run`"));
    trainer.run([&] {
      const auto checksum_after = [&](int steps) {
        for (int i = 0; i < steps; ++i)
          trainer.step();
        return trainer.model().checksum();
      };
      const std::string early = checksum_after(3);
      const auto state = trainer.state();
      const std::string late = checksum_after(3);
      EXPECT_NE(early, late);
      trainer.restore(*state);
      EXPECT_EQ(checksum_after(3), late);
    });
  }
}

TEST_F(Logreg, ASavedModelPredictsAndMeasuresLikeTheTrainer) {
  const Problem test(77, 6);
  logreg::Trainer trainer(context, spread(problem), {.intercept = true}, spread(test, true));
  logreg::Metrics during;
  logreg::train(trainer, {.on_finish = [&](const logreg::Model& model) {
                  model.save(path("model"));
                  during = trainer.evaluate().test.value_or(during);
                }});
  const auto model = logreg::Model::load(context, path("model"));
  EXPECT_EQ(model.checksum(), trainer.model().checksum());
  const logreg::Metrics after = model.predict(spread(test)).metrics.value_or(logreg::Metrics{});
  EXPECT_NEAR(after.log_loss, test.summed_loss(point_of(model).data()) / 77, 1e-13);
  if (comm.is_root()) {
    EXPECT_NEAR(during.log_loss, after.log_loss, 1e-13);
    EXPECT_EQ(during.auc, after.auc);
  }
  EXPECT_THAT(error_of([&] { model.predict(spread(Problem(9, 5))); }),
              HasSubstr("5 features, but training had 6"));
}

TEST_F(Logreg, BadInputIsRefusedOnEveryRank) {
  const auto refusal = [&](const Problem& bad, const logreg::Options& options = {}) {
    return error_of([&] { logreg::train(context, spread(bad), options); });
  };
  EXPECT_THAT(refusal(problem, {.optimizer = Optimizer::gd, .lambda = 1, .step = 1e9}),
              HasSubstr("diverged"));
  EXPECT_THAT(refusal(problem, {.lambda = -1}), HasSubstr("`.lambda` must"));
  EXPECT_THAT(refusal(problem, {.code = {.stragglers = std::max(1, comm.size() - 1)}}),
              HasSubstr("fewer stragglers"));
  const Dataset broken = spread(problem, true);
  if (comm.is_root())
    std::get<SparseRows>(broken.features).indices(0) = 6;
  EXPECT_THAT(error_of([&] { logreg::train(context, broken); }), HasSubstr("index 6 is outside"));
  problem.x[1000] = NAN;
  EXPECT_THAT(refusal(problem), HasSubstr("feature 5 has a value that is not finite"));
  std::iota(problem.y.begin(), problem.y.end(), 0);
  EXPECT_THAT(refusal(problem), HasSubstr("203 different labels, which do not look like classes"));
  std::ranges::fill(problem.y, 2);
  EXPECT_THAT(refusal(problem), HasSubstr("every label is '2'"));
}

} // namespace
} // namespace talus::test
