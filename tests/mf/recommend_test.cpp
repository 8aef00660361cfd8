#include "mf/model/model_data.hpp"
#include "support/fixtures.hpp"

#include <talus/mf/recommend.hpp>
#include <talus/mf/trainer.hpp>

#include <Eigen/Dense>
#include <fmt/format.h>

#include <random>
#include <set>

namespace talus::test {
namespace {

using mf::Side;
using List = std::vector<std::pair<double, int>>; // minus the score, and the item

/// Every rank knows the whole model.
class Recommending : public Parallel {
public:
  static constexpr int rank = 5;

  /// Ids are numbers from 0. Some items are alike, or differ by less than a float can tell.
  mf::Model make_model(int user_count, int item_count, const io::Metadata& metadata = {}) {
    const auto draw = [&] { return std::normal_distribution<>()(random); };
    users = Eigen::MatrixXd::NullaryExpr(user_count, rank + 1, draw);
    items = Eigen::MatrixXd::NullaryExpr(item_count, rank + 1, draw);
    for (int j = 7; j < item_count; j += 7)
      items.row(j) = items.row(j - 1) * (1 + 1e-10 * (j % 3));
    const auto share = [&](const Eigen::MatrixXd& all) {
      const Range own = comm.share(all.rows());
      const mf::SideParameters<double> side{
          HostMatrix<double>("talus::test::w", own.size(), int{rank}),
          HostVector<double>("talus::test::b", own.size())};
      for (std::int64_t i = 0; i < own.size(); ++i) {
        for (int f = 0; f < rank; ++f)
          side.vectors(i, f) = all(own.begin + i, f);
        side.biases(i) = all(own.begin + i, rank);
      }
      return side;
    };
    return mf::Model(std::make_shared<mf::ModelData>(
        mf::ModelData{context,
                      {data::Ids::numbered(user_count, 0), data::Ids::numbered(item_count, 0)},
                      mf::PerSide<mf::SideParameters<double>>{share(users), share(items)},
                      rank,
                      3,
                      2,
                      metadata}));
  }

  List by_prediction(int user) const {
    List list;
    for (int j = 0; j < items.rows(); ++j)
      list.emplace_back(-3 - 2 * (users.row(user).head(rank).dot(items.row(j).head(rank)) +
                                  users(user, rank) + items(j, rank)),
                        j);
    std::ranges::sort(list);
    return list;
  }

  /// Two groups of users, each of which likes half of its own items. Collective.
  Ratings clicks(bool test) {
    std::mt19937 same(1);
    std::string text;
    for (int user = 0; user < 120; ++user)
      for (int item = user % 2; item < 80; item += 2)
        if (const auto draw = same() % 10; test ? draw == 0 : draw > 5)
          text += fmt::format("u{},i{}\n", user, item);
    return ratings_from(text, {.require_values = false});
  }

  std::mt19937 random{11};
  Eigen::MatrixXd users;
  Eigen::MatrixXd items;
};

TEST_F(Recommending, GivesWhatSortingAllPredictionsGives) {
  const Context usual = context;
  const Context gpu = gpu_shaped(context, MessagePath::staged);
  for (const auto& [user_count, item_count, on] : {std::tuple{1, 3, usual},
                                                   {1100, 40, usual},
                                                   {9, 2100, usual},
                                                   {8300, 7, gpu},
                                                   {19, 2100, gpu}}) {
    auto made = std::make_shared<mf::ModelData>(data_of(make_model(user_count, item_count)));
    made->context = on;
    const mf::Model model(made);
    std::set<std::pair<int, int>> seen;
    std::string text = "stranger,0,1\n0,novelty,1\n";
    for (int user = 0; user < user_count; ++user)
      for (const int place : {0, 2}) {
        const int item = by_prediction(user)[place].second;
        seen.emplace(user, item);
        text += fmt::format("{},{},1\n", user, item);
      }
    const Ratings excluded = ratings_from(text);
    std::int64_t served = 0;
    const auto check = [&](const std::vector<mf::Suggestions>& batch) {
      std::int64_t user = served + comm.sum_before(std::ssize(batch));
      served += comm.sum(std::ssize(batch));
      for (const mf::Suggestions& found : batch) {
        List expected = by_prediction(static_cast<int>(user));
        std::erase_if(expected, [&](auto scored) { return seen.contains({user, scored.second}); });
        EXPECT_EQ(found.id, std::to_string(user++));
        EXPECT_EQ(found.items.size(), std::min<std::size_t>(20, expected.size()));
        for (std::size_t place = 0; place < found.items.size(); ++place) {
          EXPECT_EQ(found.items[place].id, std::to_string(expected[place].second));
          EXPECT_NEAR(found.items[place].score, -expected[place].first, 1e-12);
        }
      }
    };
    EXPECT_EQ(mf::recommend(model, {.top = 20}, &excluded, check), 2);
    EXPECT_EQ(served, user_count);
  }
}

TEST_F(Recommending, SimilarItemsHaveTheHighestCosines) {
  const mf::Model model = make_model(2, 1500);
  const Eigen::MatrixXd directions = items.leftCols(rank).rowwise().normalized();
  std::int64_t served = 0;
  mf::similar_items(model, {4, {{"1499", "6", "3"}}}, [&](const auto& batch) {
    for (const mf::Suggestions& found : batch) {
      Eigen::VectorXd cosines = directions * directions.row(std::stoi(found.id)).transpose();
      cosines(std::stoi(found.id)) = -2;
      for (const mf::Suggestion& item : found.items) {
        EXPECT_NEAR(item.score, cosines.maxCoeff(), 1e-12);
        EXPECT_NEAR(item.score, std::exchange(cosines(std::stoi(item.id)), -2), 1e-12);
        ++served;
      }
    }
  });
  EXPECT_EQ(comm.sum(served), 12);
  EXPECT_THAT(error_of([&] { mf::similar_items(model, {4, {{"1", "x"}}}, {}); }),
              HasSubstr("no item 'x'"));
}

TEST_F(Recommending, MetricsFollowTheirDefinitions) {
  const mf::Model model = make_model(4, 30);
  const auto pair = [&](int user, int place) {
    return fmt::format("{},{},1\n", user, by_prediction(user)[place].second);
  };
  const Ratings seen = ratings_from(pair(0, 0) + pair(2, 5));
  // User 0 hits in places 1 and 3, of three. User 1 misses. User 2 has only a seen item, and user 3
  // none.
  const Ratings test = ratings_from(pair(0, 1) + pair(0, 3) + pair(0, 3) +
                                    "0,novelty,1\nstranger,1,1\n" + pair(1, 20) + pair(2, 5));
  const mf::RankingMetrics metrics = mf::measure_ranking(model, 4, test, &seen);
  EXPECT_EQ(metrics.users, 2);
  EXPECT_NEAR(metrics.precision, 2.0 / 4 / 2, 1e-9);
  EXPECT_NEAR(metrics.recall, 2.0 / 3 / 2, 1e-9);
  EXPECT_NEAR(metrics.ndcg, (1 + 0.5) / (1 + 1 / std::log2(3) + 0.5) / 2, 1e-9);
  EXPECT_TRUE(std::isnan(mf::measure_ranking(model, 4, seen, &seen).ndcg));
}

TEST_F(Recommending, AFoldedInUserSolvesTheNormalEquations) {
  const mf::Model model = make_model(3, 9, {{"lambda", "0.01"}, {"step", "1"}});
  for (const int count : {3, 500}) { // a long history is condensed first
    std::string text = "eve,novelty,2\n";
    std::vector<int> rated;
    Eigen::VectorXd targets(count);
    for (int i = 0; i < count; ++i) {
      rated.push_back(i * 2 % 9);
      targets(i) = (i * i % 5 + 1 - 3) / 2.0 - items(rated.back(), rank);
      text += fmt::format("eve,{},{}\n", rated.back(), i * i % 5 + 1);
    }
    const mf::Factors found = mf::fold_in(model, ratings_from(text)).factors(Side::rows);
    Eigen::MatrixXd inputs = items(rated, Eigen::all);
    inputs.col(rank).setOnes();
    Eigen::MatrixXd normal = inputs.transpose() * inputs;
    normal.diagonal().head(rank).array() += 0.01 * (count + 240);
    normal(rank, rank) += 0.01 * 120;
    const Eigen::VectorXd expected = normal.ldlt().solve(inputs.transpose() * targets);
    EXPECT_EQ(comm.sum(std::ssize(found.ids)), 1);
    for (int f = 0; !found.ids.empty() && f <= rank; ++f)
      EXPECT_NEAR(f < rank ? found.vectors.values(0, f) : found.biases(0), expected(f), 1e-7);
  }
}

TEST_F(Recommending, BprFindsTheGroupsInEveryShape) {
  mf::Options options = mf::bpr_options();
  options.rank = 4;
  options.grid = 3;
  const Ratings seen = clicks(false);
  const Ratings test = clicks(true);
  for (const Context& on : all_shapes(context)) {
    const mf::Model model = mf::train(on, seen.copy(on), options);
    // A user's own group has about 24 unseen items, of 64.
    EXPECT_GT(mf::measure_ranking(model, 28, test, &seen).recall, 0.9);
    EXPECT_GT(mf::measure_ranking(mf::fold_in(model, seen), 28, test, &seen).recall, 0.9);
  }
  const Context self(MPI_COMM_SELF);
  const std::string spread = mf::train(context, clicks(false), options).checksum();
  if (host_backend) {
    EXPECT_EQ(
        mf::train(self, read_ratings(self, path("ratings"), {.require_values = false}), options)
            .checksum(),
        spread);
  }
}

TEST_F(Recommending, BprDrawsJustTheItemsThatALongRowLacks) {
  mf::Options options = mf::bpr_options();
  options.rank = 1;
  options.grid = 1;
  std::string text;
  std::vector<int> liked(6000);
  for (int item = 0; item < std::ssize(liked); ++item)
    if (item < 900 || item % 7 == 3 || (item > 4000 && item % 3 != 0)) {
      liked[item] = 1;
      text += fmt::format("1 {}\n", item + 1);
    }
  const Ratings ratings =
      ratings_from(fmt::format("%%MatrixMarket matrix coordinate pattern general\n1 6000 {}\n{}",
                               std::ranges::count(liked, 1), text),
                   {.require_values = false});
  for (const Context& on : all_shapes(context)) {
    const mf::Factors found = mf::train(on, ratings.copy(on), options).factors(Side::columns);
    for (std::size_t i = 0; i < found.ids.size(); ++i) // only a draw lowers a bias
      EXPECT_EQ(found.biases(i) < 0, liked[std::stoi(found.ids[i]) - 1] == 0) << found.ids[i];
  }
}

TEST_F(Recommending, ABprUpdateFollowsTheFormula) {
  mf::Options options = mf::bpr_options();
  options.rank = 1;
  options.grid = 1;
  options.precision = mf::Precision::float64;
  const std::string matrix = "%%MatrixMarket matrix coordinate pattern general\n1 2 1\n1 1\n";
  for (const Context& on : all_shapes(Context(MPI_COMM_SELF))) {
    mf::Trainer trainer(on, read_ratings(on, write("one", matrix)), options);
    const double w = trainer.model().factors(Side::rows).vectors.values(0, 0);
    const double h = trainer.model().factors(Side::columns).vectors.values(0, 0); // the other is 0
    EXPECT_NEAR(trainer.step().metrics.train_loss, std::log(1 + std::exp(-w * h)), 1e-14);
    const double error = 1 / (1 + std::exp(w * h));
    const double rate = options.step / std::sqrt(1 + error * error);
    const auto moved = [&](double own, double slope) {
      return (own + rate * error * slope) / (1 + rate * options.lambda);
    };
    const mf::Factors columns = trainer.model().factors(Side::columns);
    EXPECT_NEAR(trainer.model().factors(Side::rows).vectors.values(0, 0), moved(w, h), 1e-14);
    EXPECT_NEAR(columns.vectors.values(0, 0), moved(h, w), 1e-14);
    EXPECT_NEAR(columns.vectors.values(1, 0), moved(0, -w), 1e-14);
    EXPECT_NEAR(columns.biases(1), moved(0, -1), 1e-14);
  }
}

TEST_F(Recommending, NonNegativeFactorsStaySoAndFitANonNegativeProduct) {
  std::string text;
  for (int i = 0; i < 60; ++i)
    for (int j = 0; j < 50; ++j)
      text += fmt::format("{} {} {}\n", i, j, i % 3 * (j % 2) + i % 2 * (j % 3));
  mf::Options adapm = mf::adapm_options();
  adapm.step = 0.1;
  for (mf::Options options : {mf::Options{.lambda = 0.001}, adapm, mf::bpr_options()})
    for (const Context& on : all_shapes(context)) {
      options.rank = 6;
      options.nonnegative = true;
      mf::Trainer trainer(on, ratings_from(text), options);
      const mf::Model model = mf::train(trainer);
      if (options.method != mf::Method::bpr) { // which has no RMSE
        EXPECT_LT(trainer.evaluate().train_rmse.value_or(NAN), 0.15);
      }
      const HostMatrix<double> items = model.factors(Side::columns).vectors.values;
      EXPECT_GT(*std::max_element(items.data(), items.data() + items.size()), 0);
      for (const mf::Model& each : {model, mf::fold_in(model, ratings_from("eve 1 0\neve 2 4\n"))})
        for (const Side side : mf::both_sides) {
          const HostMatrix<double> values = each.factors(side).vectors.values;
          EXPECT_TRUE(std::all_of(values.data(), values.data() + values.size(),
                                  [](double x) { return x >= 0; }));
        }
    }
}

} // namespace
} // namespace talus::test
