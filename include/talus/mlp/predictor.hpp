#pragma once

#include <talus/mlp/model.hpp>

#include <type_traits>

namespace talus::detail {

/// From a feature to what the network sees of it.
struct FeatureScaling {
  double origin; ///< which is taken away before the rounding
  float mean;
  float factor;

  template <class T>
  KOKKOS_FUNCTION float operator()(T x) const {
    return ((origin == 0 ? static_cast<float>(x) : static_cast<float>(x - origin)) - mean) * factor;
  }
};

/// What a Predictor holds, in the backend's memory.
struct PackedNetwork {
  /// Throws an Error if a layer has more than `max_width` units.
  PackedNetwork(const mlp::Model& model, int max_width);
  PackedNetwork() = default;

  /// Throws an Error unless Views of these extents have the same cells, and fit the network.
  void require_shapes(std::size_t x_rows, std::size_t x_columns, std::size_t y_rows,
                      std::size_t y_columns) const;

  /// Packs and single cells each have their own steps, and their own form of the weights.
  Vector<const Step> pack_steps;
  Vector<const Step> cell_steps;
  Vector<const float> parameters;
  Vector<const FeatureScaling> scalings;
  Vector<const double> output_origins; ///< which are added to the quantities
  int inputs = 0;
  int outputs = 0;
  int input_row = 0; ///< the rows of all layers come before it
  int rows = 0;
  mlp::Loss loss = mlp::Loss::squared;
};

template <class Predictor, class Inputs, class Outputs>
struct PredictOnViews {
  Predictor predictor;
  Inputs x;
  Outputs y;

  KOKKOS_FUNCTION void operator()(const typename Predictor::TeamPolicy::member_type& team) const {
    const std::int64_t begin = std::int64_t{team.league_rank()} * pack_size;
    const auto cells = static_cast<std::int64_t>(x.extent(0));
    predictor.pack(team, begin, begin + pack_size < cells ? begin + pack_size : cells, x, y);
  }
};

} // namespace talus::detail

namespace talus::mlp {

/// A copy of a Model for your own kernels, on the default execution space. Capture it by value:
/// copies share the weights, as Views do. A call allocates nothing, and gives what `Model::predict`
/// does, up to rounding: it takes unscaled features, and gives quantities in their own units or the
/// probability of each class. Features and outputs may be floats or doubles.
///
/// No layer may have more than `MaxWidth` units; the features are not limited. A call by one thread
/// keeps twice as many floats on its stack, so on a GPU choose no more than you need.
template <int MaxWidth = 256>
class Predictor {
public:
  using TeamPolicy = Kokkos::TeamPolicy<ExecutionSpace>;
  /// So many cells go through the layers together, across a CPU's vectors or a GPU's lanes.
  static constexpr int pack_size = detail::pack_size;

  Predictor() = default;
  /// On this rank alone.
  explicit Predictor(const Model& model)
      : network_(model, MaxWidth),
        pack_level_(pack_scratch_bytes() <= std::size_t(TeamPolicy::scratch_size_max(0)) ? 0 : 1) {}

  KOKKOS_FUNCTION int inputs() const { return network_.inputs; }
  KOKKOS_FUNCTION int outputs() const { return network_.outputs; }

  /// Launches one kernel that sets `y(cell, k)` from `x(cell, i)`, and does not wait for it. The
  /// Views have any layout. Throws an Error if their extents do not fit.
  template <class Inputs, class Outputs>
  void predict(const Inputs& x, const Outputs& y, const ExecutionSpace& space = {}) const {
    static_assert(
        Kokkos::SpaceAccessibility<ExecutionSpace, typename Inputs::memory_space>::accessible &&
        Kokkos::SpaceAccessibility<ExecutionSpace, typename Outputs::memory_space>::accessible);
    network_.require_shapes(x.extent(0), x.extent(1), y.extent(0), y.extent(1));
    Kokkos::parallel_for("talus::mlp::predict", policy(x.extent(0), space),
                         detail::PredictOnViews<Predictor, Inputs, Outputs>{*this, x, y});
  }

  /// A team for each pack of so many `cells`, with the scratch memory that `pack` needs.
  TeamPolicy policy(std::int64_t cells, const ExecutionSpace& space = {}) const {
    const auto packs = static_cast<int>((cells + pack_size - 1) / pack_size);
    TeamPolicy teams = on_host ? TeamPolicy(space, packs, 1)
                               : TeamPolicy(space, packs, Kokkos::AUTO,
                                            std::min(pack_size, TeamPolicy::vector_length_max()));
    return teams.set_scratch_size(pack_level_, Kokkos::PerTeam(pack_scratch_bytes()));
  }
  /// For a policy of your own: what a team needs for `pack`, and at which level.
  KOKKOS_FUNCTION std::size_t pack_scratch_bytes() const {
    return sizeof(float) * (std::size_t{pack_size} * network_.rows + detail::line_floats);
  }
  KOKKOS_FUNCTION int pack_scratch_level() const { return pack_level_; }

  /// Sets `y(cell, k)` from `x(cell, i)` for the cells from `begin` up to `end`. Each may be a View
  /// or a lambda. For all threads and lanes of a team together, with the same arguments. It starts
  /// and ends with a barrier, so `x` and `y` may lie in the team's scratch memory.
  template <class Team, class Inputs, class Outputs>
  KOKKOS_FUNCTION void pack(const Team& team, std::int64_t begin, std::int64_t end, const Inputs& x,
                            Outputs&& y) const {
    float* values = scratch_of(team, pack_level_, pack_scratch_bytes());
    team.team_barrier();
    for (std::int64_t first = begin; first < end; first += pack_size) {
      const int cells = end - first < pack_size ? static_cast<int>(end - first) : pack_size;
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, inputs()), [&](int i) {
        const detail::FeatureScaling scaled = network_.scalings(i);
        float* __restrict row = values + (network_.input_row + i) * pack_size;
        Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, cells),
                             [&](int cell) { row[cell] = scaled(x(first + cell, i)); });
        if constexpr (on_host) // the vectors' other lanes must raise no exception
          std::fill(row + cells, row + pack_size, 0.0F);
      });
      team.team_barrier();
      const detail::Step last = forward_pack(team, cells, values);
      const float* scores = values + last.to * pack_size;
      if (network_.loss == Loss::squared)
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, last.units), [&](int k) {
          const double origin = network_.output_origins(k);
          Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, cells), [&](int cell) {
            set_quantity(y(first + cell, k), origin, scores[k * pack_size + cell]);
          });
        });
      else
        Kokkos::parallel_for(Kokkos::TeamVectorRange(team, cells), [&](int cell) {
          detail::to_probabilities(
              network_.loss, last.units, outputs(),
              [&](int k) { return scores[k * pack_size + cell]; },
              [&](int k, float probability) { y(first + cell, k) = probability; });
        });
      team.team_barrier();
    }
  }

  /// One cell, for one thread. It reads `x[i]` and writes `y[k]`, so each may be an array, a
  /// pointer or a View of rank 1.
  template <class Inputs, class Outputs>
  KOKKOS_FUNCTION void operator()(const Inputs& x, Outputs&& y) const {
    alignas(64) float values[2 * ((MaxWidth + detail::line_floats - 1) & -detail::line_floats)];
    finish_cell(forward_alone(x, values), values, y);
  }

  /// The scratch memory of level 0 that a team needs for single cells, however many it takes.
  KOKKOS_FUNCTION std::size_t scratch_bytes() const {
    return sizeof(float) * (network_.input_row + detail::line_floats);
  }

  /// One cell, for a whole team, with the rules of `pack`.
  template <class Team, class Inputs, class Outputs>
  KOKKOS_FUNCTION void operator()(const Team& team, const Inputs& x, Outputs&& y) const {
    float* values = scratch_of(team, 0, scratch_bytes());
    team.team_barrier();
    if constexpr (on_host) {
      Kokkos::single(Kokkos::PerTeam(team),
                     [&] { finish_cell(forward_alone(x, values), values, y); });
    } else {
      const detail::Step last = forward_cell(x, values, [&](int units, const auto& set) {
        Kokkos::parallel_for(Kokkos::TeamVectorRange(team, units), set);
        team.team_barrier();
      });
      Kokkos::single(Kokkos::PerTeam(team), [&] { finish_cell(last, values, y); });
    }
    team.team_barrier();
  }

private:
  static constexpr bool on_host = std::is_same_v<MemorySpace, Kokkos::HostSpace>;

  template <class Team>
  static KOKKOS_FUNCTION float* scratch_of(const Team& team, int level, std::size_t bytes) {
    const auto scratch = team.team_scratch(level); // a copy, so the next call gets the same memory
    auto* start = static_cast<char*>(scratch.get_shmem(bytes, level));
    if (start == nullptr)
      Kokkos::abort("talus::mlp::Predictor: the team has too little scratch memory");
    constexpr std::size_t line = sizeof(float) * detail::line_floats;
    return reinterpret_cast<float*>(start + -reinterpret_cast<std::uintptr_t>(start) % line);
  }

  template <class Output>
  static KOKKOS_FUNCTION void set_quantity(Output& output, double origin, float score) {
    output = origin == 0 ? score : static_cast<Output>(origin + score);
  }

  // Each forward pass returns its last step.

  template <class Team>
  KOKKOS_FUNCTION detail::Step forward_pack(const Team& team, [[maybe_unused]] int cells,
                                            float* values) const {
    const float* parameters = network_.parameters.data();
    const int steps = network_.pack_steps.extent_int(0);
    if constexpr (on_host) {
      Kokkos::single(Kokkos::PerTeam(team), [&] {
        for (int n = 0; n < steps; ++n)
          detail::forward_by_simd(network_.pack_steps(n), parameters, values, nullptr);
      });
      team.team_barrier();
    } else {
      for (int n = 0; n < steps; ++n)
        detail::forward_by_team(team, network_.pack_steps(n), parameters, cells, pack_size, values,
                                nullptr);
    }
    return network_.pack_steps(steps - 1);
  }

  /// The features have no rows here, since there may be any number of them.
  template <class Inputs, class ForEachUnit>
  KOKKOS_FUNCTION detail::Step forward_cell(const Inputs& x, float* values,
                                            const ForEachUnit& for_each_unit) const {
    detail::Step step{};
    const auto run = [&](const auto& input) {
      for_each_unit(step.units, [&](int unit) {
        const float* weight = network_.parameters.data() + step.parameters + unit;
        float sum = 0;
        for (int i = 0; i < step.inputs; ++i, weight += step.padded_units())
          sum += *weight * input(i);
        values[step.to + unit] =
            detail::activate<detail::ScalarMath>(step.activation, sum + *weight).value;
      });
    };
    for (int n = 0; n < network_.cell_steps.extent_int(0); ++n) {
      step = network_.cell_steps(n);
      if (step.from == network_.input_row)
        run([&](int i) { return network_.scalings(i)(x[i]); });
      else
        run([&](int i) { return values[step.from + i]; });
    }
    return step;
  }

  template <class Inputs>
  KOKKOS_FUNCTION detail::Step forward_alone(const Inputs& x, float* values) const {
    if constexpr (on_host) {
      constexpr int most = 128; // features at a time
      const float* parameters = network_.parameters.data();
      const int steps = network_.cell_steps.extent_int(0);
      for (int n = 0; n < steps; ++n) {
        const detail::Step& step = network_.cell_steps(n);
        if (step.from != network_.input_row) {
          detail::forward_one_by_simd(step, parameters, 0, step.inputs, values + step.from,
                                      values + step.to);
          continue;
        }
        for (int first = 0; first < step.inputs; first += most) {
          const int count = std::min(most, step.inputs - first);
          float features[most];
          for (int i = 0; i < count; ++i)
            features[i] = network_.scalings(first + i)(x[first + i]);
          detail::forward_one_by_simd(step, parameters, first, count, features, values + step.to);
        }
      }
      return network_.cell_steps(steps - 1);
    } else {
      return forward_cell(x, values, [](int units, const auto& set) {
        for (int unit = 0; unit < units; ++unit)
          set(unit);
      });
    }
  }

  template <class Outputs>
  KOKKOS_FUNCTION void finish_cell(const detail::Step& last, const float* values,
                                   Outputs& y) const {
    const float* scores = values + last.to;
    if (network_.loss == Loss::squared)
      for (int k = 0; k < last.units; ++k)
        set_quantity(y[k], network_.output_origins(k), scores[k]);
    else
      detail::to_probabilities(
          network_.loss, last.units, outputs(), [&](int k) { return scores[k]; },
          [&](int k, float probability) { y[k] = probability; });
  }

  detail::PackedNetwork network_;
  int pack_level_ = 0;
};

} // namespace talus::mlp
