#include "network/simd/simd_tiles.hpp"

#include <talus/network/forward.hpp>

namespace talus::detail {

using network::for_each_tile;
using network::Operation;
using network::Tile;

namespace {

template <Operation Kind>
void combine_pack(const Step& step, float* values) {
  for (int unit = 0; unit < step.units; ++unit) {
    const float* a = values + std::ptrdiff_t{step.row_of_a(unit)} * pack_size;
    const float* b = values + std::ptrdiff_t{step.row_of_b(unit)} * pack_size;
    float* __restrict to = values + std::ptrdiff_t{step.to + unit} * pack_size;
    for (int sample = 0; sample < pack_size; ++sample)
      to[sample] = combine(Kind, a[sample], b[sample]).value;
  }
}

} // namespace

[[gnu::noinline]] void forward_by_simd(const Step& step, const float* parameters, float* values,
                                       float* slopes) {
  const std::ptrdiff_t first_unit = std::ptrdiff_t{step.to} * pack_size;
  const std::ptrdiff_t inputs = step.inputs;
  const float* weights = parameters + step.parameters;
  const float* biases = parameters + step.biases();
  const float* from = values + std::ptrdiff_t{step.from} * pack_size;
  float* to = values + first_unit;
  with_lanes<float>([&]<int Lanes>() {
    [&]<std::uint8_t... N>(std::integer_sequence<std::uint8_t, 0, N...>) {
      ((step.operation == Operation{N} ? combine_pack<Operation{N}>(step, values) : void()), ...);
    }(std::make_integer_sequence<std::uint8_t, static_cast<int>(Operation::gate) + 1>());
    for_each_tile(step.is_dense() ? step.units : 0, [&]<int Rows>(std::ptrdiff_t unit) {
      for (int sample = 0; sample < pack_size; sample += 2 * Lanes) {
        Tile<Lanes, Rows, 2> tile;
        tile.each([&](int row, int, auto& sum) { sum = biases[unit + row] - sum; });
        tile.add({weights + unit * inputs, inputs, 1}, from + sample, pack_size, step.inputs);
        tile.each([&](int row, int column, auto sum) {
          store_simd<Lanes>(to + (unit + row) * pack_size + sample + column, sum);
        });
      }
    });
  });
  activate_by_simd(step.activation, std::int64_t{step.units} * pack_size, to,
                   slopes == nullptr ? nullptr : slopes + first_unit);
}

void forward_one_by_simd(const Step& step, const float* parameters, int first, int count,
                         const float* inputs, float* sums) {
  const std::ptrdiff_t stride = step.padded_units();
  const float* weights = parameters + step.parameters + first * stride;
  const float* start = first == 0 ? weights + step.inputs * stride : sums;
  with_lanes<float>([&]<int Lanes>() {
    for_each_tile<8>(step.padded_units() / Lanes, [&]<int Vectors>(std::ptrdiff_t vector) {
      const std::ptrdiff_t unit = vector * Lanes;
      // Few vectors would each wait for their own last sum, so two tiles share the inputs.
      Tile<Lanes, 1, Vectors> tile;
      Tile<Lanes, 1, Vectors> other;
      const int pairs = Vectors < 8 ? count / 2 : 0;
      tile.each([&](int, int column, auto& sum) { sum = load_simd<Lanes>(start + unit + column); });
      for (std::ptrdiff_t i = 0; i < 2 * pairs; i += 2) {
        tile.add({inputs + i, 0, 1}, weights + i * stride + unit, stride, 1);
        other.add({inputs + i + 1, 0, 1}, weights + (i + 1) * stride + unit, stride, 1);
      }
      tile.add({inputs + 2 * pairs, 0, 1}, weights + 2 * pairs * stride + unit, stride,
               count - 2 * pairs);
      tile.each([&](int, int column, auto sum) {
        store_simd<Lanes>(sums + unit + column, sum + other.sums[0][column / Lanes]);
      });
    });
  });
  if (first + count == step.inputs && step.activation != network::Activation::identity)
    activate_by_simd(step.activation, stride, sums, nullptr);
}

} // namespace talus::detail
