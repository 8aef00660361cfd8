#include "network/fused/pass.hpp"

#include "core/kokkos/lanes.hpp"

namespace talus::network {
namespace {

/// Of a pack's rows. It is odd, so that neighbouring rows lie in other banks.
constexpr int team_stride = team_pack_size + 1;

/// A team keeps the values and the deltas of a pack in its scratch memory. Each sum has one owner
/// and a fixed order.
struct TeamPass {
  Pass pass;

  struct Pack {
    std::int64_t* samples;
    float* values;
    float* deltas; ///< which start as the slopes
    std::int64_t first = 0;
    int count = 0;
  };

  template <class Body>
  static KOKKOS_FUNCTION void for_each(const Team& team, int count, const Body& body) {
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, count), body);
    team.team_barrier();
  }

  KOKKOS_FUNCTION void forward(const Team& team, const Pack& pack) const {
    constexpr int sharers = 16; // lanes for each sample
    for_each(team, pack.count,
             [&](int s) { pack.samples[s] = pass.batch.plan.sample_of(pack.first + s); });
    for_each(team, pack.count * sharers, [&](int item) {
      const int s = item / sharers;
      pass.batch.gather<sharers>(pack.samples[s], item % sharers,
                                 pack.values + pass.input_row * team_stride + s, team_stride);
    });
    for (int n = 0; n < pass.steps.extent_int(0); ++n) {
      const Step step = pass.steps(n);
      detail::forward_by_team(team, step, pass.parameters, pack.count, team_stride, pack.values,
                              pack.deltas);
      if (pass.batch.dropout.chance > 0 && n + 1 < pass.steps.extent_int(0))
        for_each(team, pack.count * sharers, [&](int item) {
          const int s = item / sharers;
          const int at = step.to * team_stride + s;
          pass.batch.dropout.apply(n, pack.samples[s], item % sharers, sharers, step.units,
                                   team_stride, pack.values + at, pack.deltas + at);
        });
    }
    const Step last = pass.steps(pass.steps.extent(0) - 1);
    for_each(team, pack.count, [&](int s) {
      const int at = last.to * team_stride + s;
      pass.loss(pack.first + s, pack.samples[s],
                {pack.values + at, pack.deltas + at, last.units, team_stride});
      for (int k = 0; k < pass.outputs.extent_int(1); ++k)
        pass.outputs(pack.first + s, k) = pack.values[at + k * team_stride];
    });
  }

  KOKKOS_FUNCTION void backward(const Team& team, const Pack& pack, const Step& step, bool adds,
                                float* gradient) const {
    const float* deltas = pack.deltas + step.to * team_stride;
    const int weights = step.units * step.inputs;
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, weights + step.units), [&](int item) {
      const bool is_bias = item >= weights;
      const float* delta = deltas + (is_bias ? item - weights : item / step.inputs) * team_stride;
      const float* input = pack.values + (step.from + item % step.inputs) * team_stride;
      float sum = adds ? gradient[step.parameters + item] : 0;
      for (int s = 0; s < pack.count; ++s)
        sum += delta[s] * (is_bias ? 1 : input[s]);
      gradient[step.parameters + item] = sum;
    });
    for_each(team, step.from == pass.input_row ? 0 : step.inputs * pack.count, [&](int item) {
      const int input = item / pack.count;
      const int s = item % pack.count;
      const float* weight = pass.parameters + step.parameters + input;
      float sum = 0;
      for (int unit = 0; unit < step.units; ++unit, weight += step.inputs)
        sum += *weight * deltas[unit * team_stride + s];
      pack.deltas[(step.from + input) * team_stride + s] *= sum;
    });
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const auto take = [&](std::size_t bytes) { return team.team_shmem().get_shmem(bytes); };
    const std::size_t bytes = sizeof(float) * team_stride * pass.rows;
    Pack pack{static_cast<std::int64_t*>(take(sizeof(std::int64_t) * team_pack_size)),
              static_cast<float*>(take(bytes)), static_cast<float*>(take(bytes))};
    const int part = team.league_rank();
    const std::int64_t begin = pass.start_of(part, team_pack_size);
    const std::int64_t end = pass.start_of(part + 1, team_pack_size);
    for (pack.first = begin; pack.first < end; pack.first += team_pack_size) {
      pack.count =
          end - pack.first < team_pack_size ? static_cast<int>(end - pack.first) : team_pack_size;
      forward(team, pack);
      for (int n = pass.steps.extent_int(0) - 1; n >= 0 && pass.gradient != nullptr; --n)
        backward(team, pack, pass.steps(n), pack.first > begin, pass.gradient_of(part));
    }
  }
};

} // namespace

std::size_t team_scratch_bytes(int rows) {
  return sizeof(std::int64_t) * team_pack_size + 2 * sizeof(float) * team_stride * rows;
}

void run_by_teams(const ExecutionSpace& space, const Pass& pass) {
  static const std::string label = "talus::network::fused_pass";
  constexpr int lanes = 256; // Kokkos::AUTO would take all that a SYCL device allows
  TeamPolicy policy(space, pass.parts, host_backend ? 1 : lanes);
  policy.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(team_scratch_bytes(pass.rows))));
  Kokkos::parallel_for(label, policy, TeamPass{pass});
}

} // namespace talus::network
