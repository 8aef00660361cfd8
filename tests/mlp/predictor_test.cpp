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

using MlpPredictor = Parallel;

TEST_F(MlpPredictor, ThreadsAndTeamsGiveWhatPredictDoes) {
  const ExecutionSpace& space = context.space();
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
                    .activation = static_cast<Activation>((form + form / 4) % 4),
                    .loss = loss,
                    .standardize = true});
    const HostMatrix<float> expected = model.predict(samples).outputs;

    const mlp::Predictor<48> predictor(model);
    ASSERT_EQ(predictor.outputs(), expected.extent_int(1));
    const auto x = mirrored<MemorySpace>(space, samples.features);
    for (const int threads : {0, 1, std::min(2, space.concurrency())}) {
      const auto y =
          zeros<Matrix<double>>(space, "talus::test::y", x.extent(0), predictor.outputs());
      if (threads == 0)
        Kokkos::parallel_for("talus::test::by_thread",
                             Kokkos::RangePolicy<ExecutionSpace>(space, 0, x.extent_int(0)),
                             PredictByThread{predictor, x, y});
      else
        Kokkos::parallel_for(
            "talus::test::by_team",
            PredictByTeam::Policy(space, 3, threads, host_backend ? 1 : 8)
                .set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(predictor.scratch_bytes()))),
            PredictByTeam{predictor, x, y});
      const auto found = duplicate<Kokkos::HostSpace>(space, "talus::test::found", y);
      for (std::size_t at = 0; at < found.size(); ++at)
        EXPECT_NEAR(found.data()[at], expected.data()[at],
                    1e-5 * (1 + std::abs(expected.data()[at])));
    }
    if (form == 0) {
      EXPECT_THAT(error_of([&] { const mlp::Predictor<47> narrow(model); }),
                  HasSubstr("Predictor<48>"));
    }
  }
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
