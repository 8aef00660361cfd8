#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <cmath>

// Ratings and models that come from a user's arrays, and not from files.
namespace talus::test {
namespace {

using Words = std::vector<std::string>;
using Values = std::vector<double>;

class Arrays : public Parallel {
public:
  /// The last rank has all, so that the arrays must move.
  template <class List>
  List on_last(const List& all) const {
    return context.rank() == context.size() - 1 ? all : List();
  }

  mf::Factors factors(const Words& ids, const Values& vectors, const Values& biases) const {
    const std::size_t rows = on_last(vectors).size() / 2;
    mf::Factors result{on_last(ids),
                       {std::ssize(vectors) / 2, 0, HostMatrix<double>("talus::test::v", rows, 2)},
                       HostVector<double>("talus::test::b", on_last(biases).size())};
    std::ranges::copy(on_last(vectors), result.vectors.values.data());
    std::ranges::copy(on_last(biases), result.biases.data());
    return result;
  }

  template <class View, class... Extents>
  static View filled(const Values& values, Extents... extents) {
    const View view("talus::test::values", extents...);
    std::ranges::transform(values, view.data(),
                           [](double x) { return static_cast<typename View::value_type>(x); });
    return view;
  }
};

TEST_F(Arrays, IdsGiveTheRatingsOfAFile) {
  const Ratings given = Ratings::from_ids(context, on_last(Words{"ann", "bob", "ann", "ann"}),
                                          on_last(Words{"x", "x", "y", "x"}),
                                          on_last(Values{1, 2, 3, 5}), Repeats::mean);
  const Ratings read =
      ratings_from("ann,x,1\nbob,x,2\nann,y,3\nann,x,5\n", {.repeats = Repeats::mean});
  EXPECT_EQ(triples_of(given),
            (std::vector<Triple>{{"ann", "x", 3}, {"bob", "x", 2}, {"ann", "y", 3}}));
  EXPECT_EQ(mf::train(context, given.copy(context), {.epochs = 0}).checksum(),
            mf::train(context, read.copy(context), {.epochs = 0}).checksum());
  EXPECT_FALSE(
      Ratings::from_ids(context, on_last(Words{"a"}), on_last(Words{"b"})).summary().has_values);
  EXPECT_THAT(error_of([&] { Ratings::from_ids(context, on_last(Words{"a"}), Words{}); }),
              HasSubstr("gave 1 row"));
}

TEST_F(Arrays, FactorsPredictAndSurviveAFile) {
  mf::Model::from_factors(context, factors({"ann", "bob"}, {1, 2, 3, 4}, {0.5, -1}),
                          factors({}, {1, 0, 0, 1, 2, 2}, {}), 10, 2)
      .save(path("model"));
  const auto model = mf::Model::load(context, path("model"));
  const auto pairs = Ratings::from_ids(context, Words{"bob", "ann"}, Words{"2", "1"});
  EXPECT_EQ(model.predict(pairs).values(0), 10 + 2 * (-1 + 14));
  EXPECT_EQ(model.predict(pairs).values(1), 10 + 2 * (0.5 + 2));
  EXPECT_EQ(mf::fold_in(model, ratings_from("eve,2,30\n")).size(mf::Side::rows), 1);
  const mf::Factors twice = factors({"a", "a"}, {1, 2, 3, 4}, {});
  EXPECT_THAT(error_of([&] { mf::Model::from_factors(context, twice, twice); }),
              HasSubstr("twice"));
}

TEST_F(Arrays, WeightsPredictAndSurviveAFile) {
  logreg::Model::from_weights(context, Values{2, -1}, 0.5, {"no", "yes"}).save(path("model"));
  const auto model = logreg::Model::load(context, path("model"));
  EXPECT_EQ(model.predict({filled<HostMatrix<double>>({3, 4}, 1, 2)}).scores(0), 2.5);
  EXPECT_EQ(model.classes()[1], "yes");
  EXPECT_THAT(error_of([&] { logreg::Model::from_weights(context, Values{NAN}); }),
              HasSubstr("finite"));
}

TEST_F(Arrays, LayersPredictAndSurviveAFile) {
  const std::vector<mlp::LayerParameters> layers{
      {filled<HostMatrix<float>>({1, 2, -3, 1}, 2, 2), filled<HostVector<float>>({0, 1}, 2)},
      {filled<HostMatrix<float>>({0.25, 5}, 1, 2), filled<HostVector<float>>({-1}, 1)}};
  const Samples sample{filled<HostMatrix<float>>({2, 3}, 1, 2)}; // the hidden layer gives 8 and 0
  mlp::Model::from_layers(context, layers).save(path("model"));
  EXPECT_EQ(mlp::Model::load(context, path("model")).predict(sample).outputs(0, 0), 1);
  const auto classifier =
      mlp::Model::from_layers(context, layers, mlp::Activation::relu, {"no", "yes"});
  EXPECT_NEAR(classifier.predict(sample).outputs(0, 1), 1 / (1 + std::exp(-1)), 1e-6);
  EXPECT_THAT(error_of([&] { mlp::Model::from_layers(context, {layers[1], layers[0]}); }),
              HasSubstr("layer 1 needs"));
}

TEST_F(Arrays, AnMlpRemembersItsCategories) {
  std::string text = "colour,size,label\n";
  for (int i = 0; i < 60; ++i)
    text += std::array{"red,1,a\n", "blue,1,b\n", "green,1,a\n"}.at(i % 3);
  const Samples samples =
      read_samples(context, write("train", text), {.one_hot = true, .numeric_columns = {"size"}});
  EXPECT_EQ(samples.features.extent(1), 4U);
  mlp::train(context, samples,
             {.hidden = {}, .epochs = 30, .batch = 20, .optimizer = {.step = 0.1}})
      .save(path("model"));
  const auto model = mlp::Model::load(context, path("model"));
  const Samples later = read_samples(
      context, write("later", "label,size,colour\nb,1,blue\na,1,green\n"), model.reading());
  EXPECT_EQ(model.predict(later).metrics.value_or(mlp::Metrics()).accuracy, 1);
  const Samples other =
      read_samples(context, write("other", "a,b,label\nw,x,a\ny,z,b\n"), {.one_hot = true});
  EXPECT_THAT(error_of([&] { model.predict(other); }), HasSubstr("not those of training"));
}

TEST(Views, InTheBackendsMemoryGiveSamples) {
  constexpr int rows = 5;
  const Kokkos::View<double**, Kokkos::LayoutLeft, MemorySpace> cells("cells", rows, 3);
  const auto host = Kokkos::create_mirror_view(cells);
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < 3; ++j)
      host(i, j) = 1e9 + 10 * i + j;
  Kokkos::deep_copy(cells, host);
  const auto features = Kokkos::subview(cells, std::pair(1, rows), std::pair(0, 2));
  const auto labels = Kokkos::subview(cells, std::pair(1, rows), 2);

  const Dataset data = Dataset::from_views(features, labels);
  const Samples samples = Samples::from_views(features, labels);
  ASSERT_EQ(std::pair(data.rows(), samples.columns()), std::pair(4L, 2L));
  for (int i = 0; i < rows - 1; ++i) {
    EXPECT_EQ(std::get<HostMatrix<double>>(data.features)(i, 1), host(i + 1, 1));
    EXPECT_EQ(data.labels.value_or(HostVector<double>())(i), host(i + 1, 2));
    EXPECT_EQ(samples.features(i, 0), static_cast<float>(host(i + 1, 0)));
    EXPECT_EQ(samples.exact.values(i, 1), host(i + 1, 1));
    EXPECT_EQ(samples.labels(i, 0), host(i + 1, 2));
  }
  EXPECT_EQ(Samples::from_views(features, features).labels.extent(1), 2);
}

} // namespace
} // namespace talus::test
