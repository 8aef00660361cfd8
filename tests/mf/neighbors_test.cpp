#include "mf/model/model_data.hpp"
#include "mf/neighbors/strongest_links.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <Eigen/Dense>
#include <fmt/format.h>

#include <random>

namespace talus::test {
namespace {

/// Users and items are numbered, and belong to five groups. The oracles are dense.
class Neighbors : public Parallel {
public:
  Neighbors() {
    std::mt19937 random(5);
    stars = Eigen::MatrixXd::NullaryExpr(200, 60, [&](Eigen::Index i, Eigen::Index j) {
      return random() % 20 < (i % 5 == j % 5 ? 12U : 1U) ? 1.0 + static_cast<double>(random() % 5)
                                                         : 0.0;
    });
    stars.row(7) = stars.row(7).cwiseMin(1); // who likes nothing
    likes = (stars.array() >= 3).cast<double>();
  }

  Ratings ratings(const Context& on) const {
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> columns;
    std::vector<double> values;
    for (int i = on.rank(); i < stars.rows(); i += on.size())
      for (int j = 0; j < stars.cols(); ++j)
        if (stars(i, j) > 0) {
          rows.push_back(i);
          columns.push_back(j);
          values.push_back(stars(i, j));
        }
    return Ratings::from_indices(on, stars.rows(), stars.cols(), rows, columns, values);
  }

  static mf::Options options() {
    mf::Options options = mf::als_options();
    options.rank = 3;
    options.epochs = 2;
    options.confidence = 3;
    options.neighbors = 8;
    options.min_value = 3;
    return options;
  }

  /// Element (a, j) is the link from a to j.
  Eigen::MatrixXd links_of(const mf::Model& model) const {
    const mf::Links& links = *data_of(model).neighbors;
    Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(links.rows, links.rows);
    for (std::int64_t a = links.own.begin; a < links.own.end; ++a)
      for (const auto [j, weight] : links[a])
        matrix(a, j) = weight;
    comm.sum_each(std::span(matrix.data(), matrix.size()));
    return matrix;
  }

  Eigen::MatrixXd vectors_of(const mf::Model& model, mf::Side side) const {
    const MatrixSlice own = model.factors(side).vectors;
    Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(own.total_rows, model.rank());
    for (int i = 0; i < own.values.extent_int(0); ++i)
      for (int f = 0; f < model.rank(); ++f)
        matrix(own.first_row + i, f) = own.values(i, f);
    comm.sum_each(std::span(matrix.data(), matrix.size()));
    return matrix;
  }

  Eigen::MatrixXd gram() const {
    const Eigen::VectorXd weights = likes.rowwise().sum().cwiseMax(1).cwiseSqrt().cwiseInverse();
    return likes.transpose() * weights.asDiagonal() * likes;
  }

  /// Each list must be the five unseen items with the highest `scores`.
  void expect_lists(const mf::Model& model, const mf::Query& query, const Ratings* seen,
                    const Eigen::MatrixXd& scores) const {
    std::int64_t lists = 0;
    mf::recommend(model, query, seen, [&](const std::vector<mf::Suggestions>& batch) {
      for (const auto& [id, items] : batch) {
        const int user = std::stoi(id);
        Eigen::VectorXd best = (stars.row(user).array() > 0).select(-9, scores.row(user));
        std::sort(best.begin(), best.end(), std::greater());
        EXPECT_EQ(items.size(), 5);
        for (int place = 0; const auto& [item, score] : items) {
          EXPECT_NEAR(score, best[place++], 1e-5) << user;
          EXPECT_NEAR(score, scores(user, std::stoi(item)), 1e-5);
        }
        ++lists;
      }
    });
    EXPECT_EQ(comm.sum(lists), query.ids ? std::ssize(*query.ids) : stars.rows());
  }

  Eigen::MatrixXd stars;
  Eigen::MatrixXd likes;
};

TEST_F(Neighbors, AreTheHighestCosinesWithTheWeightsOfARidgeRegression) {
  const Eigen::MatrixXd g = gram();
  const Eigen::ArrayXd counts = likes.colwise().sum();
  const Eigen::VectorXd penalties = 15 * (g.trace() / likes.sum() * g.diagonal()).cwiseSqrt();
  const double usual = std::exp((counts * counts.log()).sum() / counts.sum());
  for (const Context& on : all_shapes(context)) {
    const Eigen::MatrixXd links = links_of(mf::train(on, ratings(on), options()));
    for (int j = 0; j < g.cols(); ++j) {
      Eigen::ArrayXd cosines = g.col(j).array() / counts.sqrt();
      cosines[j] = 0;
      const auto is_linked = links.row(j).transpose().array() != 0;
      EXPECT_EQ(is_linked.count(), 8);
      EXPECT_GT(is_linked.select(cosines, 1e9).minCoeff(),
                0.999 * is_linked.select(0, cosines).maxCoeff());

      std::vector<int> sources;
      for (int a = 0; a < g.rows(); ++a)
        if (links(a, j) != 0)
          sources.push_back(a);
      Eigen::MatrixXd matrix = g(sources, sources);
      matrix.diagonal() += penalties(sources);
      const Eigen::VectorXd expected = 1.7 * 2 * std::pow(counts[j] / usual, -0.125) *
                                       matrix.ldlt().solve(Eigen::VectorXd(g(sources, j)));
      EXPECT_LE((links(sources, j) - expected).norm(), 2e-3 * expected.norm());
    }
  }
}

TEST_F(Neighbors, AddToTheScoresOfEverySearch) {
  for (const Context& on : all_shapes(context)) {
    mf::train(on, ratings(on), options()).save(path("m"));
    const mf::Model model = mf::Model::load(on, path("m"));
    const Eigen::MatrixXd factors =
        vectors_of(model, mf::Side::rows) * vectors_of(model, mf::Side::columns).transpose();
    Eigen::MatrixXd scores = factors + likes * links_of(model);
    for (int user = 0; user < stars.rows(); ++user)
      if (likes.row(user).sum() == 0)
        scores.row(user) = likes.colwise().sum() / likes.colwise().sum().maxCoeff();
    expect_lists(model, {.top = 5}, nullptr, scores);
    expect_lists(model, {.top = 5, .ids = std::vector<std::string>{"7", "3"}}, nullptr, scores);
    const Ratings seen = ratings(on);
    expect_lists(mf::Model::load(on, path("m"), false), {.top = 5}, &seen, scores);

    const std::vector<std::int64_t> users{3, 7, 150};
    const std::vector<std::int64_t> items{8, 2, 55};
    const auto predicted = model.predict(Ratings::from_indices(on, 200, 60, users, items)).values;
    for (std::size_t n = 0; n < users.size(); ++n)
      EXPECT_NEAR(predicted(n), scores(users[n], items[n]), 1e-5);
  }
}

TEST_F(Neighbors, RanksAndCheckpointsChangeNoBit) {
  if (!host_backend)
    GTEST_SKIP() << "promised on a CPU only";
  const Context self(MPI_COMM_SELF);
  stars.conservativeResize(1500, Eigen::NoChange); // so that the popular items are sampled
  stars.bottomRows(1300) = stars.topRows(100).replicate(13, 1).eval();
  stars.col(0).setConstant(5);
  mf::Options settings = options();
  const mf::Model alone = mf::train(self, ratings(self), settings);
  settings.checkpoint = {path("checkpoint"), true};
  {
    mf::Trainer first(context, ratings(context), settings);
    first.step();
    first.checkpoint();
  }
  settings.neighbors = std::nullopt;
  settings.min_value = std::nullopt;
  EXPECT_EQ(mf::train(context, ratings(context), settings).checksum(), alone.checksum());
}

TEST_F(Neighbors, SamplesAreAsLargeAsAskedAndNested) {
  std::int64_t taken = 0;
  for (std::uint64_t key = 0; key < 50'000; ++key) {
    taken += mf::is_sampled(key, 50'000, 512) ? 1 : 0;
    EXPECT_TRUE(!mf::is_sampled(key, 50'000, 512) || mf::is_sampled(key, 9'000, 512));
  }
  EXPECT_NEAR(taken, 512, 80);
}

TEST_F(Neighbors, NewIdsTakeAfterThoseWithTheirFeaturesOnAnyRanks) {
  std::string items = "item,tag\n";
  std::string users = "user,age\n";
  for (int id = 0; id < 65; ++id)
    items += fmt::format("{},Group{}\n", id, id % 5);
  for (int id = 0; id < 205; ++id)
    users += fmt::format("{},{}\n", id, 20 + 10 * (id % 5) + 0.01 * (id % 199));
  const std::array files{write("users", users), write("items", items)};
  const auto trained_on = [&](const Context& on) {
    Ratings train = ratings(on);
    mf::add_features(train, mf::Side::rows, mf::read_features(on, files[0]));
    mf::add_features(train, mf::Side::columns, mf::read_features(on, files[1]));
    mf::Options settings = options();
    settings.rank = 8;
    settings.epochs = 6;
    return mf::train(on, std::move(train), settings);
  };
  const mf::Model model = trained_on(context);
  if (host_backend) {
    EXPECT_EQ(model.checksum(), trained_on(Context(MPI_COMM_SELF)).checksum());
  }
  model.save(path("m"));
  const auto count_matches = [&](const mf::Query& query) {
    std::int64_t matches = 0;
    mf::recommend(mf::Model::load(context, path("m")), query, nullptr, [&](const auto& batch) {
      for (const auto& [user, list] : batch)
        matches += std::stoi(user) % 5 == std::stoi(list.at(0).id) % 5 ? 1 : 0;
    });
    return comm.sum(matches);
  };
  using Ids = std::vector<std::string>;
  EXPECT_GT(count_matches({.top = 1, .only_items = Ids{"60", "61", "62", "63", "64"}}), 190);
  EXPECT_EQ(count_matches({.top = 1, .ids = Ids{"200", "201", "202", "203", "204"}}), 5);
}

} // namespace
} // namespace talus::test
