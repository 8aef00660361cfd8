#include "mf/solvers/als/eigenbasis.hpp"
#include "mf/solvers/als/striped_entries.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <Eigen/Dense>
#include <fmt/format.h>

#include <random>

namespace talus::test {
namespace {

/// The oracle is the dense normal equations of docs/recommendations.md, solved by Eigen.
class Alternating : public Parallel {
public:
  static constexpr int rank = 4;

  /// Ids are numbers from 0, and a count of 0 is no entry.
  Alternating() { draw(150, 70); }

  void draw(int users, int items) {
    std::mt19937 random(3);
    counts = Eigen::MatrixXd::NullaryExpr(users, items, [&](Eigen::Index i, Eigen::Index j) {
      return random() % 10 < (i % rank == j % rank ? 8U : 1U)
                 ? 1.0 + static_cast<double>(random() % 9)
                 : 0.0;
    });
    for (int i = 0; i < users; ++i) // every id must occur
      if (counts.row(i).sum() == 0)
        counts(i, i % items) = 1;
    for (int j = 0; j < items; ++j)
      if (counts.col(j).sum() == 0)
        counts(j % users, j) = 1;
    std::string text;
    for (int i = 0; i < counts.rows(); ++i)
      for (int j = 0; j < counts.cols(); ++j)
        if (counts(i, j) > 0)
          text += fmt::format("{} {} {}\n", i, j, counts(i, j));
    file = write("counts", text);
  }

  static mf::Options options_for(mf::Method method, int epochs) {
    return {.rank = rank,
            .epochs = epochs,
            .lambda = method == mf::Method::als ? 0.3 : 0.002,
            .precision = mf::Precision::float64,
            .method = method,
            .algorithm = mf::Algorithm::als,
            .confidence = method == mf::Method::als ? 3.0 : 0.0,
            .neighbors = 0};
  }

  /// A row for each id, with its vector and then its bias. Collective.
  Eigen::MatrixXd dense(const mf::Model& model, mf::Side side) const {
    const mf::Factors own = model.factors(side);
    std::vector<double> all(model.size(side) * (rank + 1));
    Eigen::Map<Eigen::MatrixXd> matrix(all.data(), model.size(side), rank + 1);
    for (std::size_t i = 0; i < own.ids.size(); ++i)
      for (int f = 0; f <= rank; ++f)
        matrix(std::stoi(own.ids[i]), f) = f < rank ? own.vectors.values(i, f) : own.biases(i);
    comm.sum_each(all);
    return matrix;
  }

  double entries() const { return static_cast<double>((counts.array() > 0).count()); }

  Eigen::MatrixXd weights() const {
    return 1 + 3 * (1 + counts.array() / (counts.sum() / entries())).log() / std::log(2.0);
  }

  /// For each row of `all_weights`.
  Eigen::VectorXd penalties(const Eigen::MatrixXd& all_weights) const {
    const auto rows = static_cast<double>(all_weights.rows());
    const auto columns = static_cast<double>(all_weights.cols());
    const double unit =
        4 * std::max(8.0, std::sqrt(entries() / rows) + std::sqrt(entries() / columns));
    return 0.3 * unit * all_weights.rowwise().sum() / (columns + 3 * entries() / rows);
  }

  Eigen::MatrixXd best_rows(const Eigen::MatrixXd& all_weights,
                            const Eigen::MatrixXd& others) const {
    const Eigen::VectorXd penalty = penalties(all_weights);
    Eigen::MatrixXd rows(all_weights.rows(), rank);
    for (int i = 0; i < rows.rows(); ++i) {
      const Eigen::VectorXd weight = all_weights.row(i);
      Eigen::MatrixXd matrix = others.transpose() * weight.asDiagonal() * others;
      matrix.diagonal().array() += penalty(i);
      const Eigen::VectorXd target = (weight.array() > 1).select(weight, 0);
      rows.row(i) = matrix.ldlt().solve(others.transpose() * target);
    }
    return rows;
  }

  double dense_loss(const Eigen::MatrixXd& w, const Eigen::MatrixXd& h) const {
    const Eigen::ArrayXXd errors =
        (counts.array() > 0).cast<double>() - (w * h.transpose()).array();
    const double loss = (weights().array() * errors.square()).sum() +
                        penalties(weights()).dot(w.rowwise().squaredNorm()) +
                        penalties(weights().transpose()).dot(h.rowwise().squaredNorm());
    return loss / entries();
  }

  Eigen::MatrixXd counts;
  std::string file;
};

TEST_F(Alternating, ImplicitFeedbackEndsWhereDenseSolvesWouldStay) {
  for (const Context& on : all_shapes(context)) {
    mf::Trainer trainer(on, read_ratings(on, file), options_for(mf::Method::als, 60));
    const mf::Model model = mf::train(trainer);
    const Eigen::MatrixXd w = dense(model, mf::Side::rows).leftCols(rank);
    const Eigen::MatrixXd h = dense(model, mf::Side::columns).leftCols(rank);
    EXPECT_GT(w.norm(), 1);
    EXPECT_LT((best_rows(weights(), h) - w).norm(), 1e-6 * w.norm());
    EXPECT_LT((best_rows(weights().transpose(), w) - h).norm(), 1e-5 * h.norm());

    EXPECT_NEAR(trainer.evaluate().train_loss, dense_loss(w, h), 1e-9);
  }
}

TEST_F(Alternating, FoldingInIsTheDenseSolve) {
  mf::train(context, read_ratings(context, file), options_for(mf::Method::als, 2)).save(path("m"));
  const mf::Model model =
      mf::fold_in(mf::Model::load(context, path("m")), read_ratings(context, file));
  const Eigen::MatrixXd expected =
      best_rows(weights(), dense(model, mf::Side::columns).leftCols(rank));
  EXPECT_LT((dense(model, mf::Side::rows).leftCols(rank) - expected).norm(), 1e-10);
}

TEST_F(Alternating, RatingsEndAtTheRidgeRegressionOfEachRow) {
  for (const Context& on : all_shapes(context)) {
    const mf::Model model =
        mf::train(on, read_ratings(on, file), options_for(mf::Method::recommender, 60));
    const Eigen::MatrixXd w = dense(model, mf::Side::rows);
    Eigen::MatrixXd h = dense(model, mf::Side::columns);
    const Eigen::VectorXd biases = h.col(rank);
    h.col(rank).setOnes();
    EXPECT_GT(w.leftCols(rank).norm(), 1);
    for (int i = 0; i < counts.rows(); ++i) {
      const Eigen::VectorXd rated = (counts.row(i).array() > 0).cast<double>();
      const Eigen::VectorXd target =
          (counts.row(i).transpose().array() - model.mean()) / model.scale() - biases.array();
      Eigen::MatrixXd matrix = h.transpose() * rated.asDiagonal() * h;
      matrix.diagonal().head(rank).array() += 0.002 * (rated.sum() + 240);
      matrix(rank, rank) += 0.002 * 120;
      const Eigen::VectorXd best = matrix.ldlt().solve(h.transpose() * rated.cwiseProduct(target));
      EXPECT_LT((best - w.row(i).transpose()).norm(), 0.02);
    }
  }
}

TEST_F(Alternating, NoEpochRaisesTheLoss) {
  for (const int width : {1, 17, 64, 128, 270}) {
    mf::Options options = mf::als_options();
    options.rank = width;
    mf::Trainer trainer(context, read_ratings(context, file), options);
    double loss = trainer.evaluate().train_loss;
    for (int epoch = 0; epoch < 3; ++epoch) {
      const double running = trainer.step().metrics.train_loss;
      EXPECT_NEAR(trainer.evaluate().train_loss, running, 1e-3 * running);
      EXPECT_LT(running, std::exchange(loss, running));
    }
  }
}

TEST_F(Alternating, RanksAndCheckpointsChangeNoBit) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  const Context self(MPI_COMM_SELF);
  for (const mf::Method method : {mf::Method::als, mf::Method::recommender}) {
    mf::Options options = options_for(method, 4);
    options.precision = mf::Precision::float32;
    const std::string expected = mf::train(self, read_ratings(self, file), options).checksum();
    options.checkpoint = {path(name_in(mf::method_names, method)), true};
    {
      mf::Trainer first(context, read_ratings(context, file), options);
      first.step();
      first.checkpoint();
    }
    mf::Trainer second(context, read_ratings(context, file), options);
    EXPECT_EQ(second.epoch(), 1);
    EXPECT_EQ(mf::train(second).checksum(), expected);
  }
}

TEST_F(Alternating, AWarmStartKeepsItsPredictionsAndGainsTheNewIds) {
  const auto today = [&] { return ratings_from("0 1 9\n0 novelty 2\nstranger 1 4\n2 3 1\n"); };
  for (mf::Options options : {options_for(mf::Method::als, 3), mf::bpr_options(),
                              options_for(mf::Method::recommender, 3), mf::Options{.epochs = 3}}) {
    const mf::Model old = mf::train(context, read_ratings(context, file), options);
    mf::Trainer trainer(context, today(), options, std::nullopt, old);
    const mf::Model start = trainer.model();
    EXPECT_EQ(start.size(mf::Side::rows), 151);
    EXPECT_EQ(start.size(mf::Side::columns), 71);
    const Ratings pairs = read_ratings(context, file);
    const HostVector<double> before = old.predict(pairs).values;
    const HostVector<double> after = start.predict(pairs).values;
    for (std::size_t i = 0; i < before.size(); ++i)
      EXPECT_NEAR(after(i), before(i), 1e-4);
    ++options.rank;
    EXPECT_THAT(error_of([&] { mf::Trainer(context, today(), options, std::nullopt, old); }),
                HasSubstr("the model to start from has"));
  }
}

TEST_F(Alternating, AStripedSideHasTheLossOfTheDenseMatrixAndTheSameBitsOnAnyRanks) {
  const Context self(MPI_COMM_SELF);
  for (const auto& [users, items] : {std::pair{8000, 12}, std::pair{12, 8000}}) {
    draw(users, items);
    ASSERT_GT(mf::stripe_length(12, 8000, static_cast<std::int64_t>(entries()), 64), 0);
    for (const Context& on : all_shapes(context)) {
      mf::Trainer trainer(on, read_ratings(on, file), options_for(mf::Method::als, 2));
      const mf::Model before = mf::train(trainer);
      const double running = trainer.step().metrics.train_loss;
      const mf::Model model = trainer.model();
      const Eigen::MatrixXd w = dense(model, mf::Side::rows).leftCols(rank);
      const Eigen::MatrixXd h = dense(model, mf::Side::columns).leftCols(rank);
      EXPECT_NEAR(running, dense_loss(w, h), 1e-7);
      EXPECT_NEAR(trainer.evaluate().train_loss, running, 1e-7);
      // Two steps close most of the gap to the exact solve. Rotations change no loss.
      const Eigen::MatrixXd old_w = dense(before, mf::Side::rows).leftCols(rank);
      const double start = dense_loss(old_w, dense(before, mf::Side::columns).leftCols(rank));
      EXPECT_LT(running,
                0.1 * start + 0.9 * dense_loss(old_w, best_rows(weights().transpose(), old_w)));
      EXPECT_LT(running - dense_loss(best_rows(weights(), h), h), 0.1 * (start - running));
    }
    for (const mf::Method method : {mf::Method::als, mf::Method::recommender}) {
      mf::Options options = options_for(method, 2);
      options.precision = mf::Precision::float32;
      if (host_backend) {
        EXPECT_EQ(mf::train(context, read_ratings(context, file), options).checksum(),
                  mf::train(self, read_ratings(self, file), options).checksum());
      }
    }
  }
}

TEST_F(Alternating, AGpusPiecesOfLongRowsGiveTheDenseLossAndTheSameBitsOnAnyRanks) {
  const Context gpu = gpu_shaped(context, MessagePath::staged);
  const Context alone = gpu_shaped(Context(MPI_COMM_SELF), MessagePath::staged);
  for (const auto& [users, items] : {std::pair{3720, 40}, std::pair{40, 3720}}) {
    draw(users, items);
    const Eigen::ArrayXXi has = (counts.array() > 0).cast<int>();
    const Eigen::ArrayXi lengths =
        users < items ? has.rowwise().sum().eval() : has.colwise().sum().transpose().eval();
    ASSERT_TRUE(lengths.minCoeff() < 1024 && lengths.maxCoeff() > 1024); // so both ways are taken
    ASSERT_EQ(mf::stripe_length(40, 3720, has.sum(), 64), 0);
    const mf::Options options = options_for(mf::Method::als, 3);
    mf::Trainer trainer(gpu, read_ratings(gpu, file), options);
    const mf::Model model = mf::train(trainer);
    const double loss = dense_loss(dense(model, mf::Side::rows).leftCols(rank),
                                   dense(model, mf::Side::columns).leftCols(rank));
    EXPECT_NEAR(trainer.evaluate().train_loss, loss, 1e-8);
    mf::Trainer usual(context, read_ratings(context, file), options);
    mf::train(usual);
    EXPECT_NEAR(usual.evaluate().train_loss, loss, 1e-8);
    EXPECT_EQ(mf::train(alone, read_ratings(alone, file), options).checksum(), model.checksum());
  }
}

TEST_F(Alternating, TheEigenbasisDiagonalizesAnyGramMatrix) {
  std::mt19937 random(1);
  for (const auto& [rows, size] : {std::pair{0, 3}, {5, 1}, {2, 9}, {200, 70}}) {
    const int width = size + 2;
    const Eigen::MatrixXd records =
        Eigen::MatrixXd::NullaryExpr(rows, width, [&](Eigen::Index, Eigen::Index f) {
          return std::normal_distribution<>()(random) * std::pow(0.8, f % 40);
        });
    const Eigen::MatrixXd gram = records.transpose() * records;
    const auto basis =
        mf::eigenbasis_of<double>({gram.data(), gram.data() + gram.size()}, width, size);
    const Eigen::MatrixXd turn =
        Eigen::Map<const Eigen::MatrixXd>(basis.vectors.data(), width, width)
            .topLeftCorner(size, size);
    const Eigen::Map<const Eigen::VectorXd> values(basis.values.data(), size);
    EXPECT_TRUE((turn * turn.transpose()).isIdentity(1e-12));
    EXPECT_LE(
        (turn.transpose() * values.asDiagonal() * turn - gram.topLeftCorner(size, size)).norm(),
        1e-12 * gram.norm());
    EXPECT_TRUE(std::ranges::is_sorted(basis.values, std::greater()));
  }
}

// With fewer entries than records, a rank fetches what it needs, and does not copy a whole side.
TEST_F(Alternating, RanksChangeNoBitOfAThinMatrix) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  std::string text;
  for (int n = 0; n < 1500; ++n)
    text += fmt::format("{} {} {}\n", n % 1009, n * 7 % 997, 1 + n % 5);
  const std::string thin = write("thin", text);
  const Context self(MPI_COMM_SELF);
  const mf::Options options = options_for(mf::Method::als, 2);
  EXPECT_EQ(mf::train(context, read_ratings(context, thin), options).checksum(),
            mf::train(self, read_ratings(self, thin), options).checksum());
}

} // namespace
} // namespace talus::test
