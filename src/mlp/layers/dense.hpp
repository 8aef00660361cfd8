#pragma once

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/rows.hpp"
#include "mlp/layers/layer.hpp"

// The kernels of the activations. A CPU thread takes some columns, whose weights its GEMM has just
// used; a GPU's lanes take neighbouring elements.
namespace talus::mlp {

template <class Function>
struct Activate {
  const float* biases;
  float* values;
  float* slopes;
  std::int64_t rows;
  std::int64_t width;

  KOKKOS_FORCEINLINE_FUNCTION float at(std::int64_t element, float z) const {
    return Function::forward(z, slopes, element);
  }

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t row = 0; row < rows; ++row) {
      float* __restrict out = values + row * width;
      for (std::int64_t j = begin; j < end; ++j)
        out[j] = at(row * width + j, out[j] + biases[j]);
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t row, RowLane lane) const {
    float* __restrict out = values + row * width;
    for (std::int64_t j = lane.first; j < width; j += RowLane::step)
      out[j] = at(row * width + j, out[j] + biases[j]);
  }
};

/// Each bias's sum has one owner and a fixed order.
template <class Function>
struct Deactivate {
  /// A team takes 32 columns, and cuts the rows into so many bands.
  static constexpr int bands = 16;
  static constexpr std::size_t scratch_bytes = sizeof(float) * bands * usual_lanes;

  const float* values;
  const float* slopes;
  float* deltas;
  float* bias_gradient;
  std::int64_t rows;
  std::int64_t width;

  KOKKOS_FORCEINLINE_FUNCTION float at(std::int64_t element, float delta) const {
    return Function::backward(delta, values, slopes, element);
  }

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    float* __restrict sums = bias_gradient;
    for (std::int64_t j = begin; j < end; ++j)
      sums[j] = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
      float* __restrict delta = deltas + row * width;
      for (std::int64_t j = begin; j < end; ++j)
        sums[j] += delta[j] = at(row * width + j, delta[j]);
    }
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    auto* sums = static_cast<float*>(team.team_shmem().get_shmem(std::size_t{scratch_bytes}));
    const std::int64_t first = std::int64_t{team.league_rank()} * usual_lanes;
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, bands * usual_lanes), [&](int part) {
      const std::int64_t column = first + part % usual_lanes;
      float sum = 0;
      for (std::int64_t row = part / usual_lanes; column < width && row < rows; row += bands) {
        const std::int64_t element = row * width + column;
        sum += deltas[element] = at(element, deltas[element]);
      }
      sums[part] = sum;
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, int{usual_lanes}), [&](int offset) {
      float sum = 0;
      for (int band = 0; band < bands; ++band)
        sum += sums[band * usual_lanes + offset];
      if (first + offset < width)
        bias_gradient[first + offset] = sum;
    });
  }
};

/// A product with the weights, plus the biases, through a `Function` of activations.hpp.
template <class Function>
class Dense final : public Layer {
public:
  bool keeps_slopes() const override { return Function::keeps_slopes; }
  double start_gain() const override { return Function::start_gain; }

  // Labels are static, since Kokkos takes a std::string and making one would allocate.
  void forward(const LayerPass& pass) const override {
    static const std::string label = "talus::mlp::activate";
    using Kernel = Activate<Function>;
    Layer::forward(pass);
    const ExecutionSpace& space = pass.context.space();
    const Kernel kernel{pass.biases, pass.outputs.data(), pass.slopes, pass.outputs.extent_int(0),
                        pass.outputs.extent_int(1)};
    if constexpr (host_backend)
      if (!traits_of(pass.context).teams)
        return for_each_span(label, space, kernel.width, {host_columns, kernel.rows}, kernel);
    for_each_span(label, space, kernel.rows * usual_lanes, {usual_lanes, kernel.width},
                  RowLanes<Kernel>{kernel});
  }

  void parameter_gradient(const LayerPass& pass) const override {
    deactivate(pass);
    Layer::parameter_gradient(pass);
  }

private:
  static constexpr std::int64_t host_columns = 64;

  static void deactivate(const LayerPass& pass) {
    static const std::string label = "talus::mlp::deactivate";
    using Kernel = Deactivate<Function>;
    const ExecutionSpace& space = pass.context.space();
    const Kernel kernel{pass.outputs.data(),        pass.slopes,
                        pass.output_deltas.data(),  pass.bias_gradient,
                        pass.outputs.extent_int(0), pass.outputs.extent_int(1)};
    if constexpr (host_backend)
      if (!traits_of(pass.context).teams)
        return for_each_span(label, space, kernel.width, {host_columns, kernel.rows}, kernel);
    TeamPolicy policy(space, static_cast<int>(divide_up(kernel.width, usual_lanes)),
                      host_backend ? 1 : Kernel::bands, host_backend ? 1 : usual_lanes);
    policy.set_scratch_size(0, Kokkos::PerTeam(Kernel::scratch_bytes));
    Kokkos::parallel_for(label, policy, kernel);
  }
};

} // namespace talus::mlp
