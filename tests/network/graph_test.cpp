#include "network/graph/tangents.hpp"
#include "network/layerwise/layerwise.hpp"
#include "network/oracle.hpp"
#include "support/fixtures.hpp"

#include <talus/network/predictor.hpp>

namespace talus::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

/// A row of results has 2 outputs, 2 x 3 derivatives, J v for 2 and u J for 3.
struct Differentiate {
  network::Predictor<96> predictor;
  Matrix<const float> x;
  Matrix<double> results;

  KOKKOS_FUNCTION void operator()(int row) const {
    const double v[] = {1e-50, -2e-50, 0}; // which no float can hold
    const float u[] = {3, -1};
    double unused[2];
    double* own = &results(row, 0);
    predictor(&x(row, 0), own);
    predictor.jacobian(&x(row, 0), unused,
                       [&](int k, int i) -> double& { return own[2 + 3 * k + i]; });
    predictor.jacobian_vector(&x(row, 0), v, unused, own + 8);
    predictor.vector_jacobian(&x(row, 0), u, unused, own + 10);
    own[8] *= 1e50;
    own[9] *= 1e50;
  }
};

std::vector<float> random_rows(std::mt19937& random, int count) {
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::normal_distribution<float>()(random); });
  return values;
}

TEST(Graphs, APredictorGivesTheirValuesAndDerivatives) {
  constexpr int rows = 5;
  std::mt19937 random(3);
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    const auto definition = std::make_shared<network::Definition>(random_network(random));
    const network::Predictor<96> predictor{network::Network(definition)};
    const std::vector<float> x = random_rows(random, 3 * rows);
    const Vector<float> inputs = to_device(x);
    const Vector<double> results("talus::test::results", 13 * rows);
    const Vector<double> packed("talus::test::packed", 2 * rows);
    const Matrix<const float> table(inputs.data(), rows, 3);
    Kokkos::parallel_for(rows,
                         Differentiate{predictor, table, Matrix<double>(results.data(), rows, 13)});
    predictor.predict(table, Matrix<double>(packed.data(), rows, 2));
    const auto function = [&](const Numbers& at) {
      return exactly(definition->graph, layers_of(*definition), at);
    };
    for (int row = 0; row < rows; ++row) {
      const Numbers at(&x[3 * row], &x[3 * row] + 3);
      Numbers expected = function(at);
      ASSERT_THAT(std::span(to_host(packed).data() + 2 * row, 2),
                  Pointwise(DoubleNear(1e-4), expected));
      expected.resize(13);
      for (int i = 0; i < 3; ++i)
        for (int k = 0; const double slope : slopes_of(function, at, i)) {
          expected[2 + 3 * k + i] = slope;
          expected[8 + k] += slope * Numbers{1, -2, 0}[i];
          expected[10 + i] += slope * Numbers{3, -1}[k++];
        }
      ASSERT_THAT(std::span(to_host(results).data() + 13 * row, 13),
                  Pointwise(DoubleNear(3e-4), expected));
    }
  }
}

/// A row of `y` has two outputs, and three of their `derivatives`.
double loss_of(const network::Graph& graph, const std::vector<Numbers>& layers,
               const std::vector<network::Derivative>& derivatives, const std::vector<float>& x,
               const std::vector<float>& y) {
  const auto function = [&](const Numbers& at) { return exactly(graph, layers, at); };
  double sum = 0;
  for (std::size_t row = 0; row < x.size() / 3; ++row) {
    const Numbers at(&x[3 * row], &x[3 * row] + 3);
    Numbers found = function(at);
    for (const auto& [k, i] : derivatives)
      found.push_back(slopes_of(function, at, i)[k]);
    for (int k = 0; k < 5; ++k)
      sum += std::isnan(y[5 * row + k]) ? 0 : std::pow(found[k] - y[5 * row + k], 2);
  }
  return sum;
}

TEST(Graphs, TheGradientOfALossOnDerivativesAgreesWithFiniteDifferences) {
  constexpr int rows = 3;
  const std::vector<network::Derivative> derivatives{{0, 2}, {1, 0}, {1, 2}};
  std::mt19937 random(4);
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const network::Definition definition = random_network(random);
    const network::Parameters parameters(
        with_derivatives(definition.graph, derivatives),
        [](std::int64_t length) { return Vector<float>("talus::test::parameters", length); });
    for (int layer = 0; layer < parameters.layers(); ++layer)
      Kokkos::deep_copy(parameters.of(layer), to_device(definition.layers[layer]));
    const std::vector<float> x = random_rows(random, 3 * rows);
    std::vector<float> y = random_rows(random, 5 * rows);
    y[3] = NAN;
    const std::array tables{to_device(x), to_device(y)};
    const network::Standardization none{to_device(std::vector<float>(5)),
                                        to_device(std::vector<float>(5, 1))};
    const network::Standardization three{Kokkos::subview(none.mean, std::pair(0, 3)), none.factor};
    network::Layerwise passes({{}, !host_backend || trial % 4 == 0}, parameters, rows);
    for (int repeat = 0; repeat < 2; ++repeat) { // the second must not add to the first
      passes.load({Matrix<const float>(tables[0].data(), rows, 3), three, {}, rows}, std::nullopt,
                  true);
      for (int layer = 0; layer < parameters.layers(); ++layer)
        passes.forward(layer);
      passes.apply({network::Loss::squared,
                    Matrix<const float>(tables[1].data(), rows, 5),
                    none,
                    {},
                    1,
                    Matrix<double>("talus::test::totals", rows, 4),
                    3});
      for (int layer = parameters.layers() - 1; layer >= 0; --layer) {
        passes.parameter_gradient(layer);
        if (layer > 0)
          passes.input_gradient(layer);
      }
    }
    for (int layer = 0; layer < parameters.layers(); ++layer) {
      std::vector<Numbers> layers = layers_of(definition);
      const Numbers start = layers[layer];
      const auto loss = [&](const Numbers& own) {
        layers[layer] = own;
        return Numbers{loss_of(definition.graph, layers, derivatives, x, y)};
      };
      const std::vector<float> gradient = to_host(parameters.gradient(layer));
      for (std::size_t at = 0; at < start.size(); at += 1 + start.size() / 5) {
        const double expected = slopes_of(loss, start, at)[0];
        ASSERT_NEAR(gradient[at], expected, 2e-3 * (1 + std::abs(expected))) << layer << " " << at;
      }
    }
  }
}

TEST(Graphs, AChainOfAnyActivationFitsThePredictorOfItsWidth) {
  for (const int width : {1, 16, 17, 96})
    for (std::size_t kind = 0; kind < network::activation_names.size(); ++kind) {
      network::Definition definition;
      definition.graph =
          network::Graph::residual({5, width, width, width, width}, static_cast<Activation>(kind));
      definition.scaling.inputs = network::ColumnScaling::identity(5);
      for (const network::Node& layer : definition.graph.layers())
        definition.layers.emplace_back(layer.parameters());
      EXPECT_NO_THROW(detail::PackedNetwork(
          network::Network(std::make_shared<network::Definition>(definition)), width));
    }
}

} // namespace
} // namespace talus::test
