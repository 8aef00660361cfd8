#include "network/layerwise/kernels.hpp"

#include "core/kokkos/rows.hpp"
#include "core/memory/prefetch.hpp"
#include <talus/network/forward.hpp>

// Around a product, a CPU thread takes some columns, whose weights its GEMM uses. A GPU's lanes
// take neighbouring elements.
namespace talus::network {
namespace {

constexpr std::int64_t host_columns = 64;

struct GatherRow {
  Batch batch;
  Vector<std::int64_t> samples;
  Matrix<float> inputs;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    const std::int64_t sample = batch.plan.sample_of(row);
    // A CPU's own prefetching starts too late for so short a run.
    if constexpr (std::is_same_v<Part, WholeRow>)
      if (const std::size_t stored = batch.features.extent(1); row + 1 < batch.rows)
        for (std::size_t f = 0, next = batch.plan.sample_of(row + 1) * stored; f < stored;
             f += line_floats)
          prefetch(batch.features.data() + next + f);
    if (inputs.extent(1) > 0)
      batch.gather<Part::step>(sample, part.first, &inputs(row, 0));
    if (part.first == 0)
      samples(row) = sample;
  }
};

struct Activate {
  Activation kind;
  const float* biases;
  float* values;
  float* slopes;
  std::int64_t width;

  KOKKOS_FUNCTION void operator()(std::int64_t row, RowLane lane) const {
    for (std::int64_t j = lane.first, at = row * width + j; j < width;
         j += RowLane::step, at += RowLane::step) {
      const auto result = detail::activate<detail::ScalarMath>(kind, values[at] + biases[j]);
      values[at] = result.value;
      if (slopes != nullptr)
        slopes[at] = result.slope;
    }
  }
};

template <class Kernel>
struct ActivateColumns {
  Kernel all;
  std::int64_t rows;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t at = begin; at < rows * all.width; at += all.width) {
      float* __restrict values = all.values + at;
      for (std::int64_t j = 0; j < end - begin; ++j)
        values[j] += all.biases[begin + j];
      if constexpr (host_backend)
        detail::activate_by_simd(all.kind, end - begin, values,
                                 all.slopes == nullptr ? nullptr : all.slopes + at);
    }
  }
};

struct DropUnits {
  Dropout dropout;
  int layer;
  Vector<const std::int64_t> samples;
  Matrix<float> values;
  float* slopes;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    const int units = values.extent_int(1);
    dropout.apply(layer, samples(row), part.first, Part::step, units, 1, &values(row, 0),
                  slopes + row * units);
  }
};

struct LossOfRow {
  RowLoss loss;
  Vector<const std::int64_t> samples;
  Matrix<float> outputs;
  Matrix<float> deltas;

  KOKKOS_FUNCTION void operator()(std::int64_t row, std::int64_t /*end*/) const {
    loss(row, samples(row), {&outputs(row, 0), &deltas(row, 0), outputs.extent_int(1)});
  }
};

/// Each bias's sum has one owner and a fixed order.
struct Deactivate {
  /// A team takes the columns of one sector of memory, and cuts the rows into bands.
  static constexpr int columns = 8;
  static constexpr int bands = 32;
  static constexpr std::size_t scratch_bytes = sizeof(float) * bands * columns;

  const float* slopes;
  float* deltas;
  float* bias_gradient;
  std::int64_t rows;
  std::int64_t width;

  KOKKOS_FORCEINLINE_FUNCTION float at(std::int64_t element, float delta) const {
    return slopes == nullptr ? delta : delta * slopes[element];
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
    const std::int64_t first = std::int64_t{team.league_rank()} * columns;
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, bands * columns), [&](int part) {
      const std::int64_t column = first + part % columns;
      float sum = 0;
      for (std::int64_t row = part / columns; column < width && row < rows; row += bands) {
        const std::int64_t element = row * width + column;
        sum += deltas[element] = at(element, deltas[element]);
      }
      sums[part] = sum;
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, int{columns}), [&](int offset) {
      float sum = 0;
      for (int band = 0; band < bands; ++band)
        sum += sums[band * columns + offset];
      if (first + offset < width)
        bias_gradient[first + offset] = sum;
    });
  }
};

} // namespace

// Labels are static, since Kokkos takes a std::string and making one would allocate.
void gather_batch(const Backend& backend, const Batch& batch, const Vector<std::int64_t>& samples,
                  const Matrix<float>& inputs) {
  static const std::string label = "talus::network::gather_batch";
  for_each_row(label, backend.space, backend.teams, batch.rows, {8, inputs.extent_int(1)},
               GatherRow{batch, samples, inputs});
}

void activate(const Backend& backend, Activation kind, const float* biases,
              const Matrix<float>& values, float* slopes) {
  static const std::string label = "talus::network::activate";
  const std::int64_t rows = values.extent_int(0);
  const Activate kernel{kind, biases, values.data(), slopes, values.extent_int(1)};
  if constexpr (host_backend)
    if (!backend.teams) {
      for_each_span(label, backend.space, kernel.width, {host_columns, rows},
                    ActivateColumns<Activate>{kernel, rows});
      return;
    }
  for_each_span(label, backend.space, rows * usual_lanes, {usual_lanes, kernel.width},
                RowLanes<Activate>{kernel});
}

void drop_units(const Backend& backend, const Dropout& dropout, int layer,
                const Vector<const std::int64_t>& samples, const Matrix<float>& values,
                float* slopes) { // NOLINT(readability-non-const-parameter)
  static const std::string label = "talus::network::dropout";
  for_each_row(label, backend.space, backend.teams, values.extent_int(0), {8, values.extent_int(1)},
               DropUnits{dropout, layer, samples, values, slopes});
}

void apply_loss(const Backend& backend, const RowLoss& loss,
                const Vector<const std::int64_t>& samples, const Matrix<float>& outputs,
                const Matrix<float>& deltas) {
  KOKKOS_EXPECTS(deltas.size() == outputs.size() && loss.totals.extent(0) >= outputs.extent(0));
  static const std::string label = "talus::network::loss";
  constexpr std::int64_t exponential_cost = 16;
  for_each_span(label, backend.space, outputs.extent_int(0),
                {1, exponential_cost * outputs.extent_int(1)},
                LossOfRow{loss, samples, outputs, deltas});
}

void deactivate(const Backend& backend, const float* slopes, const Matrix<float>& deltas,
                float* bias_gradient) {
  static const std::string label = "talus::network::deactivate";
  const Deactivate kernel{slopes, deltas.data(), bias_gradient, deltas.extent_int(0),
                          deltas.extent_int(1)};
  if constexpr (host_backend)
    if (!backend.teams) {
      for_each_span(label, backend.space, kernel.width, {host_columns, kernel.rows}, kernel);
      return;
    }
  TeamPolicy policy(backend.space, static_cast<int>(divide_up(kernel.width, Deactivate::columns)),
                    host_backend ? 1 : Deactivate::bands * Deactivate::columns / usual_lanes,
                    host_backend ? 1 : usual_lanes);
  policy.set_scratch_size(0, Kokkos::PerTeam(Deactivate::scratch_bytes));
  Kokkos::parallel_for(label, policy, kernel);
}

} // namespace talus::network
