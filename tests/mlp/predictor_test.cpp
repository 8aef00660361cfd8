#include "mlp/reference.hpp"

#include <talus/mlp/predictor.hpp>

#include <fmt/format.h>

namespace talus::test {

namespace {

struct PredictByThread {
  mlp::Predictor<48> predictor;
  Matrix<const float> x;
  Matrix<double> y;

  KOKKOS_FUNCTION void operator()(int row) const {
    predictor(Kokkos::subview(x, row, Kokkos::ALL), Kokkos::subview(y, row, Kokkos::ALL));
  }
};

/// A team takes several rows, so that its scratch memory must last.
struct PredictByTeam {
  using Policy = Kokkos::TeamPolicy<ExecutionSpace>;

  mlp::Predictor<48> predictor;
  Matrix<const float> x;
  Matrix<double> y;

  KOKKOS_FUNCTION void operator()(const Policy::member_type& team) const {
    for (int row = team.league_rank(); row < x.extent_int(0); row += team.league_size())
      predictor(team, &x(row, 0), &y(row, 0));
  }
};

/// A team takes cells that fill no whole number of packs, after other use of its scratch memory.
struct PredictInPacks {
  mlp::Predictor<48> predictor;
  Matrix<const float> x;
  Matrix<double> y;

  KOKKOS_FUNCTION void operator()(const PredictByTeam::Policy::member_type& team) const {
    team.team_scratch(0).get_shmem(8);
    const int rows = x.extent_int(0);
    predictor.pack(
        team, rows * team.league_rank() / team.league_size(),
        rows * (team.league_rank() + 1) / team.league_size(),
        [&](std::int64_t cell, int i) { return static_cast<double>(x(cell, i)); }, y);
  }
};

class MlpPredictor : public Parallel {
public:
  /// Every kind of call must give what is `expected` for the `features`.
  void check_calls(const mlp::Predictor<48>& predictor, const HostMatrix<float>& features,
                   const HostMatrix<float>& expected) const {
    const ExecutionSpace& space = context.space();
    ASSERT_EQ(predictor.outputs(), expected.extent_int(1));
    const auto x = mirrored<MemorySpace>(space, features);
    const auto y = zeros<Matrix<double>>(space, "talus::test::y", x.extent(0), predictor.outputs());
    const auto check = [&](const char* call) {
      const auto found = duplicate<Kokkos::HostSpace>(space, "talus::test::found", y);
      for (std::size_t at = 0; at < found.size(); ++at)
        ASSERT_NEAR(found.data()[at], expected.data()[at],
                    1e-5 * (1 + std::abs(expected.data()[at])))
            << call;
      Kokkos::deep_copy(y, NAN);
    };
    Kokkos::parallel_for("talus::test::by_thread",
                         Kokkos::RangePolicy<ExecutionSpace>(space, 0, x.extent_int(0)),
                         PredictByThread{predictor, x, y});
    check("by a thread");
    for (const int threads : {1, std::min(2, space.concurrency())}) {
      const auto teams = [&](int level, std::size_t bytes) {
        return PredictByTeam::Policy(space, 2, threads, host_backend ? 1 : 8)
            .set_scratch_size(0, Kokkos::PerTeam(8))
            .set_scratch_size(level, Kokkos::PerTeam(static_cast<int>(bytes)));
      };
      Kokkos::parallel_for("talus::test::by_team", teams(0, predictor.scratch_bytes()),
                           PredictByTeam{predictor, x, y});
      check("by a team");
      Kokkos::parallel_for(
          "talus::test::in_packs",
          teams(predictor.pack_scratch_level(), predictor.pack_scratch_bytes() + 8),
          PredictInPacks{predictor, x, y});
      check("in packs");
    }
    const Kokkos::View<float**, Kokkos::LayoutLeft, MemorySpace> by_columns(
        "talus::test::x", x.extent(0), x.extent(1));
    Kokkos::deep_copy(by_columns, x);
    predictor.predict(by_columns, y, space);
    check("on Views");
  }
};

TEST_F(MlpPredictor, EveryCallGivesWhatPredictDoes) {
  for (int form = 0; form < 8; ++form) {
    SCOPED_TRACE(form);
    const bool several_labels = form % 4 == 3;
    const Loss loss = several_labels ? Loss::binary : static_cast<Loss>(form % 4);
    const Samples samples = make_samples(context, 90, several_labels ? Loss::squared : loss);
    for (float& x : elements_of(samples.features))
      x = 100 + 7 * x;
    for (double& y : elements_of(samples.labels))
      y = several_labels ? static_cast<double>(y > 0) : 40 + 3 * y;
    const auto model =
        mlp::train(context, samples,
                   {.hidden = form == 5 ? std::vector<int>() : std::vector{48, 3, 17},
                    .epochs = 2,
                    .batch = 16,
                    .activation = static_cast<Activation>(form % 6),
                    .loss = loss,
                    .standardize = true});
    check_calls(mlp::Predictor<48>(model), samples.features, model.predict(samples).outputs);
    if (form == 0) {
      EXPECT_THAT(error_of([&] { const mlp::Predictor<47> narrow(model); }),
                  HasSubstr("Predictor<48>"));
      const Matrix<float> x("talus::test::x", 3, features);
      EXPECT_THAT(error_of([&] { mlp::Predictor<48>(model).predict(x, x); }),
                  HasSubstr("cells x 5 and of cells x 3, but they are 3 x 5 and 3 x 5"));
    }
  }
}

// So many features fit neither a thread's buffer nor a team's fastest scratch memory.
TEST_F(MlpPredictor, ManyFeaturesGiveTheFormula) {
  std::mt19937 random(1);
  const auto drawn = [&](int rows, int columns) {
    HostMatrix<float> values("talus::test::drawn", rows, columns);
    std::ranges::generate(elements_of(values),
                          [&] { return std::normal_distribution(0.0F, 0.2F)(random); });
    return values;
  };
  const auto in_doubles = [](const HostMatrix<float>& values) -> Eigen::MatrixXd {
    return Eigen::Map<Eigen::Matrix<float, -1, -1, Eigen::RowMajor>>(
               values.data(), values.extent_int(0), values.extent_int(1))
        .cast<double>();
  };
  const std::array weights{drawn(41, 601), drawn(2, 41)};
  const auto biases = drawn(1, 41);
  const auto x = drawn(70, 601);
  const auto model =
      mlp::Model::from_layers(context,
                              {{weights[0], HostVector<float>(biases.data(), 41)},
                               {weights[1], HostVector<float>("talus::test::zeros", 2)}},
                              Activation::tanh);
  const Eigen::MatrixXd sums = in_doubles(x).lazyProduct(in_doubles(weights[0]).transpose()) +
                               in_doubles(biases).replicate(70, 1);
  const Eigen::MatrixXd y =
      sums.array().tanh().matrix().eval().lazyProduct(in_doubles(weights[1]).transpose());
  const HostMatrix<float> expected("talus::test::expected", 70, 2);
  for (int at = 0; at < 140; ++at)
    expected.data()[at] = static_cast<float>(y(at / 2, at % 2));
  check_calls(mlp::Predictor<48>(model), x, expected);
}

struct PredictFromDoubles {
  mlp::Predictor<8> predictor;
  Vector<double> y;

  KOKKOS_FUNCTION void operator()(int k) const {
    const double x = 1.7e9 + k;
    predictor(&x, &y(k));
  }
};

TEST_F(MlpPredictor, KeepsTheDigitsOfValuesFarFromZero) {
  const ExecutionSpace& space = context.space();
  std::string text = "start,end\n";
  for (int k = 0; k < 40; ++k)
    text += fmt::format("{},{}\n", 1.7e9 + k, 3e9 + 0.5 * k);
  const auto model =
      mlp::train(context, read_samples(context, write("times.csv", text)), {.hidden = {}});

  const auto y = zeros<Vector<double>>(space, "talus::test::y", 40);
  Kokkos::parallel_for("talus::test::from_doubles",
                       Kokkos::RangePolicy<ExecutionSpace>(space, 0, 40),
                       PredictFromDoubles{mlp::Predictor<8>(model), y});
  const auto found = duplicate<Kokkos::HostSpace>(space, "talus::test::found", y);
  for (int k = 0; k < 40; ++k)
    EXPECT_NEAR(found(k), 3e9 + 0.5 * k, 1e-3);
}

} // namespace
} // namespace talus::test
