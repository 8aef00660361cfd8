#include "mlp/layers/dropout.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/rows.hpp"

namespace talus::mlp {
namespace {

struct DropUnits {
  Dropout dropout;
  int layer;
  Matrix<float> masked;
  float* restored; ///< null in the forward pass

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    const Random random = dropout.random.at(layer).at(dropout.first_sample + dropout.samples(row));
    const auto least = static_cast<std::uint32_t>(dropout.chance * 0x1p32);
    const auto kept = static_cast<float>(1 - dropout.chance);
    const float gain = 1 / kept;
    const std::int64_t width = masked.extent_int(1);
    float* __restrict values = &masked(row, 0);
    for (std::int64_t unit = part.first; unit < width; unit += Part::step)
      values[unit] *=
          static_cast<std::uint32_t>(random.after(unit).bits() >> 32) < least ? 0 : gain;
    if (restored != nullptr)
      for (std::int64_t unit = part.first; unit < width; unit += Part::step)
        restored[row * width + unit] *= kept;
  }
};

void drop_units(const Context& context, const DropUnits& kernel) {
  static const std::string label = "talus::mlp::dropout";
  if (kernel.dropout.chance > 0)
    for_each_row(label, context.space(), traits_of(context).teams, kernel.masked.extent_int(0),
                 {8, kernel.masked.extent_int(1)}, kernel);
}

} // namespace

void Dropout::forward(const Context& context, int layer, const Matrix<float>& values) const {
  drop_units(context, {*this, layer, values, nullptr});
}

void Dropout::backward(const Context& context, int layer, const Matrix<float>& values,
                       const Matrix<float>& deltas) const {
  drop_units(context, {*this, layer, deltas, values.data()});
}

} // namespace talus::mlp
