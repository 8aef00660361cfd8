#include <talus/network/forward.hpp>

#include "network/simd/simd_math.hpp"

#include <algorithm>

namespace talus::detail {
namespace {

using network::Activation;

template <int Lanes, Activation Kind>
void activate_all(std::int64_t count, float* values, float* slopes) {
  const auto replace = [](float* at) {
    const auto result = activate<network::SimdMath<Lanes>>(Kind, load_simd<Lanes>(at));
    store_simd<Lanes>(at, result.value);
    return result.slope;
  };
  const std::int64_t whole = count / Lanes * Lanes;
  if (slopes != nullptr)
    for (std::int64_t i = 0; i < whole; i += Lanes)
      store_simd<Lanes>(slopes + i, replace(values + i));
  else if (Kind != Activation::identity)
    for (std::int64_t i = 0; i < whole; i += Lanes)
      replace(values + i);
  if (whole == count)
    return;
  float last[Lanes] = {};
  std::copy(values + whole, values + count, last);
  const auto slope = replace(last);
  std::copy_n(last, count - whole, values + whole);
  for (std::int64_t i = whole; i < count && slopes != nullptr; ++i)
    slopes[i] = slope[i - whole];
}

} // namespace

[[gnu::noinline]] void activate_by_simd(Activation kind, std::int64_t count, float* values,
                                        float* slopes) {
  with_lanes<float>([&]<int Lanes>() {
    [&]<std::uint8_t... N>(std::integer_sequence<std::uint8_t, N...>) {
      ((kind == Activation{N} ? activate_all<Lanes, Activation{N}>(count, values, slopes) : void()),
       ...);
    }(std::make_integer_sequence<std::uint8_t, network::activation_names.size()>());
  });
}

} // namespace talus::detail
