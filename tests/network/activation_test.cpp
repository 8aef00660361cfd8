#include "network/layerwise/kernels.hpp"
#include "network/oracle.hpp"
#include "support/fixtures.hpp"

#include <bit>
#include <numbers>

namespace talus::test {
namespace {

using network::Activation;

detail::Tangent<std::vector<float>> activated(Activation kind, bool teams,
                                              const std::vector<float>& z) {
  const auto values = to_device(z);
  const auto slopes = to_device(z);
  const Vector<float> biases("talus::test::biases", z.size());
  network::activate({{}, teams}, kind, biases.data(), Matrix<float>(values.data(), 1, z.size()),
                    slopes.data());
  return {to_host(values), to_host(slopes)};
}

TEST(Activations, AreWithinAFewLastPlacesOverAllFloats) {
  std::vector<float> z{std::numeric_limits<float>::max(), std::numeric_limits<float>::lowest()};
  for (std::uint64_t bits = 0; bits < 0x7f800000;
       bits += bits < 0x3c000000 || bits > 0x43000000 ? 99'991 : 997)
    for (const float sign : {1.0F, -1.0F})
      z.push_back(sign * std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  for (const bool teams : {false, true})
    for (std::size_t n = 0; n < network::activation_names.size(); ++n) {
      const auto kind = static_cast<Activation>(n);
      const auto [values, slopes] = activated(kind, teams, z);
      double places = 0;
      double slope_error = 0;
      for (std::size_t i = 0; i < z.size(); ++i) {
        const auto [value, slope] = exactly(kind, z[i]);
        ASSERT_TRUE(std::isfinite(values[i] + slopes[i])) << z[i];
        // Results near the subnormal numbers may be 0.
        const double last_place =
            std::max(1e-36, std::ldexp(1, std::ilogb(std::abs(value) + 1e-99) - 23));
        places = std::max(places, std::abs(values[i] - value) / last_place);
        if (std::abs(z[i]) > 1e-37)
          slope_error = std::max(slope_error, std::abs(slopes[i] - slope));
      }
      EXPECT_LE(places, 8) << network::activation_names.at(n);
      EXPECT_LE(slope_error, 1e-6) << network::activation_names.at(n);
    }
}

TEST(Activations, KeepANaNAndTakeInfinitiesToTheirLimits) {
  for (const bool teams : {false, true})
    for (const Activation kind : {Activation::relu, Activation::gelu, Activation::silu,
                                  Activation::softplus, Activation::tanh}) {
      const bool saturates = kind == Activation::tanh;
      EXPECT_THAT(activated(kind, teams, {NAN, INFINITY, -INFINITY}).value,
                  testing::ElementsAre(testing::IsNan(), testing::FloatEq(saturates ? 1 : INFINITY),
                                       testing::FloatNear(saturates ? -1 : 0, 1e-6)));
    }
}

} // namespace
} // namespace talus::test
