#include "io/output/table_writer.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

namespace talus::test {
namespace {

class MfModel : public Parallel {
public:
  /// The predictions for `pairs` as they are written, read back.
  std::vector<double> predictions(const mf::Model& model, const std::string& pairs) const {
    const Ratings input = ratings_from(pairs, {.require_values = false});
    write_predictions(context, path("out.csv"), input, model.predict(input).values);
    std::vector<double> values;
    for (const auto& [row, column, value] : triples_of(read_ratings(context, path("out.csv"))))
      values.push_back(value);
    return values;
  }

  const std::string ratings = "ann,\"Up, 2\",5\nann,Heat,3\nbob,Heat,1\ncyd,\"Up, 2\",4\n";
};

TEST_F(MfModel, AnUnseenIdLeavesTheMeanAndTheKnownBias) {
  for (const auto precision : {mf::Precision::float32, mf::Precision::float64}) {
    mf::train(context, ratings_from(ratings), {.rank = 3, .lambda = 0.001, .precision = precision})
        .save(path("model"));
    const auto whole = mf::Model::load(Context(MPI_COMM_SELF), path("model"));
    const mf::Factors rows = whole.factors(mf::Side::rows);
    const mf::Factors columns = whole.factors(mf::Side::columns);
    const auto i = std::ranges::find(rows.ids, "bob") - rows.ids.begin();
    const auto j = std::ranges::find(columns.ids, "Up, 2") - columns.ids.begin();
    double product = 0;
    for (int f = 0; f < 3; ++f)
      product += rows.vectors.values(i, f) * columns.vectors.values(j, f);
    EXPECT_EQ(whole.mean(), 3.25);
    EXPECT_LT(rows.biases(i), 0);

    const auto in_units = [&](double x) { return whole.mean() + whole.scale() * x; };
    EXPECT_THAT(predictions(mf::Model::load(context, path("model")),
                            "bob,\"Up, 2\"\nbob,new\nnew,\"Up, 2\"\nnew,new\n"),
                testing::Pointwise(testing::DoubleNear(1e-12),
                                   {in_units(rows.biases(i) + columns.biases(j) + product),
                                    in_units(rows.biases(i)), in_units(columns.biases(j)), 3.25}));
  }
}

TEST_F(MfModel, TrainingAndPredictingAgreeOnTheTestError) {
  const std::string test = "bob,\"Up, 2\",2\nnew,Heat,4\nann,new,1\nnew,new,5\nother,new,2\n";
  mf::Trainer trainer(context, ratings_from(ratings), {.grid = 3}, ratings_from(test));
  const mf::Predictions found = mf::train(trainer).predict(ratings_from(test));
  EXPECT_NEAR(trainer.evaluate().test_rmse.value_or(0), found.rmse, 1e-6);
  EXPECT_EQ(trainer.unseen_test_entries(), 4);
  EXPECT_EQ(found.unseen_pairs, 4);
}

TEST_F(MfModel, MatrixMarketRowsKeepTheirNumbersAndEmptyOnesCountAsUnseen) {
  const std::string matrix =
      "%%MatrixMarket matrix coordinate real general\n4 2 3\n1 1 1\n4 1 5\n4 2 4\n";
  mf::train(context, ratings_from(matrix), {.grid = 2}).save(path("model"));
  EXPECT_THAT(mf::Model::load(Context(MPI_COMM_SELF), path("model")).factors(mf::Side::rows).ids,
              testing::ElementsAre("1", "2", "3", "4"));
  const auto values =
      predictions(mf::Model::load(context, path("model")), "2 1\n9 1\n0 1\n1 1\n4 1\n");
  EXPECT_EQ(values[0], values[1]);
  EXPECT_EQ(values[0], values[2]);
  EXPECT_LT(values[3], values[4]);
}

TEST_F(MfModel, TheFileDoesNotDependOnTheRankCount) {
  const mf::Model model = mf::train(context, ratings_from(ratings));
  model.save(path("model"));
  const auto alone = mf::Model::load(Context(MPI_COMM_SELF), path("model"));
  const std::string copy = path("copy" + std::to_string(comm.rank()));
  alone.save(copy);
  EXPECT_EQ(contents_of(copy), contents_of(path("model")));
  EXPECT_EQ(alone.checksum(), model.checksum());
}

} // namespace
} // namespace talus::test
