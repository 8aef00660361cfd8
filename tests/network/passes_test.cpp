#include "network/fused/fused.hpp"
#include "network/layerwise/layerwise.hpp"
#include "optim/update.hpp"
#include "support/fixtures.hpp"

#include <random>

namespace talus::test {
namespace {

using namespace network;

TEST(Layouts, NoValueIsOverwrittenBeforeItsLastReader) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Graph graph{5, {{0, 5, 40}}};
    for (int n = 1; n < 7; ++n) {
      const auto source = static_cast<int>(random() % 3 == 0 ? random() % (n + 1) : n);
      graph.nodes.push_back({source, graph.width(source), static_cast<int>(1 + random() % 50)});
    }
    const Layout layout = lay_out(graph, Keep::needed);
    std::vector<int> holder(layout.rows, 0); // the value in each row
    for (int n = 0; n < graph.size(); ++n) {
      const Step& step = layout.steps[n];
      ASSERT_LE(step.to + step.padded_units(), layout.input_row);
      std::fill_n(holder.begin() + step.to, step.padded_units(), n + 1);
      ASSERT_THAT(std::span(holder).subspan(step.from, step.inputs),
                  testing::Each(graph.nodes[n].source));
    }
  }
  EXPECT_EQ(lay_out(Graph::chain({3, 32, 64, 48, 1}, Activation::tanh), Keep::needed).input_row,
            48 + 64 + 16);
}

// tests/mlp checks the gradients of both kinds of passes against finite differences.
TEST(FusedPasses, AgreeWithMatrixProductsOnAnyShape) {
  std::mt19937 random(2);
  const auto up_to = [&](int most) { return static_cast<int>(1 + random() % most); };
  const auto drawn = [&](std::size_t count, float low, float high) {
    std::vector<float> values(count);
    std::ranges::generate(values,
                          [&] { return std::uniform_real_distribution(low, high)(random); });
    return to_device(values);
  };
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const Backend backend{{}, !host_backend || trial % 5 == 0};
    std::vector<int> widths(1 + up_to(4));
    std::ranges::generate(widths, [&] { return up_to(70); });
    const int rows = trial % 20 == 0 ? 4200 : up_to(300);
    const Parameters parameters(
        Graph::chain(widths, static_cast<Activation>(1 + trial % 7 % 5)),
        [](std::int64_t length) { return Vector<float>("talus::test::parameters", length); }, true);
    for (int layer = 0; layer < parameters.layers(); ++layer)
      Kokkos::deep_copy(parameters.of(layer), drawn(parameters.of(layer).size(), -0.3, 0.3));
    const int stored = std::max(1, widths.front() - trial % 2);
    const auto x = drawn(std::size_t{1} * rows * stored, -2, 2);
    const auto y = drawn(std::size_t{1} * rows * widths.back(), -1, 1);
    const auto scaling = [&](int width) {
      return Standardization{drawn(width, -1, 1), drawn(width, 0.5, 1)};
    };
    const Batch batch{Matrix<const float>(x.data(), rows, stored),
                      scaling(widths.front()),
                      {},
                      rows,
                      {.chance = trial % 3 == 0 ? 0.2 : 0}};
    const RowLoss loss{Loss::squared,
                       Matrix<const float>(y.data(), rows, widths.back()),
                       scaling(widths.back()),
                       {},
                       1.0F / static_cast<float>(rows),
                       Matrix<double>("talus::test::totals", rows, 2 + widths.back())};

    const Bucket& all = parameters.bucket_of(0);
    Layerwise layerwise(backend, parameters, rows);
    layerwise.load(batch, std::nullopt, true);
    for (int layer = 0; layer < parameters.layers(); ++layer)
      layerwise.forward(layer);
    layerwise.apply(loss);
    for (int layer = parameters.layers() - 1; layer >= 0; --layer) {
      layerwise.parameter_gradient(layer);
      layerwise.input_gradient(layer);
    }
    const std::vector<float> expected = to_host(all.gradient);

    const Vector<float> gradient("talus::test::gradient", expected.size());
    const Fused fused(backend, parameters.graph(), all.parameters, gradient, rows);
    for (int repeat = 0; repeat < 2; ++repeat) { // the second must not add to the first
      optim::add_terms(backend.space, gradient, fused.find_gradient(batch, loss));
      ASSERT_THAT(to_host(gradient), testing::Pointwise(testing::FloatNear(2e-5), expected));
    }
  }
}

} // namespace
} // namespace talus::test
