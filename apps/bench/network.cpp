#include "bench/log.hpp"
#include "bench/median.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/random.hpp"
#include "core/util/timer.hpp"

#include <talus/mlp/predictor.hpp>
#include <talus/mlp/trainer.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

using Surrogate = mlp::Predictor<256>;

struct NetworkArguments {
  std::vector<int> widths = {8, 64, 64, 64, 4};
  mlp::Activation activation = mlp::Activation::tanh;
  int batch = 128;
  int cells = 1 << 16;
  int rounds = 9;
  std::string log;
};

/// As a simulation's kernel would be: its state is in double precision, with a row for each field.
struct UpdatePacks {
  Surrogate surrogate;
  Matrix<const double> state;
  Matrix<double> rates;

  KOKKOS_FUNCTION void operator()(const Surrogate::TeamPolicy::member_type& team) const {
    const int begin = team.league_rank() * Surrogate::pack_size;
    const int end = begin + Surrogate::pack_size;
    surrogate.pack(
        team, begin, end < state.extent_int(1) ? end : state.extent_int(1),
        [&](std::int64_t cell, int i) { return state(i, cell); },
        [&](std::int64_t cell, int k) -> double& { return rates(k, cell); });
  }
};

struct UpdateCells {
  Surrogate surrogate;
  Matrix<const float> x;
  Matrix<float> y;

  KOKKOS_FUNCTION void operator()(int cell) const { surrogate(&x(cell, 0), &y(cell, 0)); }
};

Samples smooth_samples(int count, int inputs, int outputs, int rank) {
  Samples samples;
  samples.features = HostMatrix<float>("talus::bench::x", count, inputs);
  samples.labels = HostMatrix<double>("talus::bench::y", count, outputs);
  Random random = Random(1, Purpose::generated_classes).at(rank);
  std::ranges::generate(elements_of(samples.features), [&] { return random.normal(); });
  for (int i = 0; i < count; ++i)
    for (int k = 0; k < outputs; ++k)
      samples.labels(i, k) =
          std::sin(samples.features(i, k % inputs) + samples.features(i, (k + 1) % inputs));
  return samples;
}

void run_network(const Context& context, const NetworkArguments& arguments) {
  const std::vector<int>& widths = arguments.widths;
  if (widths.size() < 2)
    throw OptionError("--layers needs the inputs and the outputs");
  EventLog log(context, arguments.log);
  log.start("bench network", {{"layers", widths},
                              {"activation", name_in(mlp::activation_names, arguments.activation)},
                              {"batch", arguments.batch}});
  const ExecutionSpace& space = context.space();
  const int cells = arguments.cells;
  Json rates;
  const auto measure = [&](const char* name, const char* what, const auto& work) {
    std::vector<double> seconds(arguments.rounds);
    for (double& time : seconds) {
      const Timer timer;
      work();
      fence(space);
      time = timer.seconds();
    }
    const double rate = 1.0 * cells * context.size() / median(seconds);
    rates[name] = rate;
    say(context, fmt::format("{:8.3f} million samples a second {}", rate / 1e6, what));
  };

  const Samples samples = smooth_samples(cells, widths.front(), widths.back(), context.rank());
  mlp::Trainer trainer(context, samples,
                       {.hidden = std::vector(widths.begin() + 1, widths.end() - 1),
                        .epochs = arguments.rounds,
                        .batch = arguments.batch,
                        .activation = arguments.activation,
                        .loss = mlp::Loss::squared});
  measure("training", "in training", [&] { trainer.step(); });

  const Surrogate surrogate(trainer.model());
  const auto x = mirrored<MemorySpace>(space, samples.features);
  const auto y = zeros<Matrix<float>>(space, "talus::bench::y", cells, widths.back());
  measure("views", "on whole Views", [&] { surrogate.predict(x, y, space); });
  const HostMatrix<double> state("talus::bench::state", widths.front(), cells);
  std::copy_n(samples.features.data(), state.size(), state.data());
  const UpdatePacks packs{
      surrogate, mirrored<MemorySpace>(space, state),
      zeros<Matrix<double>>(space, "talus::bench::rates", widths.back(), cells)};
  measure("packs", "in packs, from a kernel", [&] {
    Kokkos::parallel_for("talus::bench::packs", surrogate.policy(cells, space), packs);
  });
  measure("cells", "one at a time, from a kernel", [&] {
    Kokkos::parallel_for("talus::bench::cells",
                         Kokkos::RangePolicy<ExecutionSpace>(space, 0, cells),
                         UpdateCells{surrogate, x, y});
  });
  log.write("done", {rates});
  log.check();
}

} // namespace

void add_bench_network(Command& parent) {
  auto [table, arguments] = parent.add_command(
      "network", "Time the training of a small network, and its Predictor", run_network);
  table.add("layers", &arguments->widths, "Widths, from input to output").within(1);
  table.add("activation", &arguments->activation, mlp::activation_names, "Of the hidden layers");
  table.add("batch", &arguments->batch, "Samples in a step of Adam").within(1);
  table.add("cells", &arguments->cells, "Samples on each rank").within(1, 1 << 30);
  table.add("rounds", &arguments->rounds, "Passes over them, of which the median counts").within(1);
  table.add("log", &arguments->log, "Where to write events (JSON Lines)");
}

} // namespace talus::app
