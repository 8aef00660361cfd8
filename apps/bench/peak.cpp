#include "bench/log.hpp"
#include "bench/median.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "comm/communicator.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/simd.hpp"
#include "core/util/timer.hpp"

#include <fmt/format.h>

#include <array>

namespace talus::app {
namespace {

struct PeakArguments {
  std::string log;
};

constexpr int chains = 12; // enough to hide the latency of two units
constexpr int steps = 10'000'000;

/// Multiplies and adds in registers, and nothing else.
template <int Lanes>
float spin(float factor) {
  std::array<Simd<float, Lanes>, chains> sums{};
  for (int chain = 0; chain < chains; ++chain)
    sums[chain] += static_cast<float>(chain);
  for (int step = 0; step < steps; ++step)
#pragma GCC unroll 12
    for (auto& sum : sums)
      sum = sum * factor + factor;
  Simd<float, Lanes> total{};
  for (const auto& sum : sums)
    total += sum;
  return sum_lanes<float, Lanes>(total);
}

void run_peak(const Context& context, const PeakArguments& arguments) {
  const Communicator& comm = communicator_of(context);
  EventLog log(context, arguments.log);
  log.start("bench peak", Json::object());
  std::vector<float> values(context.threads(), 0.5F);
  std::vector<double> seconds(15);
  for (double& time : seconds) {
    const Timer timer;
    run_on_host("talus::bench::peak", context.threads(), [&](int thread) {
      with_lanes<float>(
          [&]<int Lanes>() { values[thread] = 1 / (1 + spin<Lanes>(values[thread])); });
    });
    time = comm.max(timer.seconds());
  }
  const double gflops = 2e-9 * chains * steps * register_bytes() / sizeof(float) *
                        static_cast<double>(comm.sum(context.threads())) / median(seconds);
  log.write("done", {{{"gflops", gflops}}});
  say(context, fmt::format("{:.1f} GFLOP/s in single precision", gflops));
  log.check();
}

} // namespace

void add_bench_peak(Command& parent) {
  auto [table, arguments] =
      parent.add_command("peak", "Measure the cores' arithmetic limit", run_peak);
  table.add("log", &arguments->log, "Where to write events (JSON Lines)");
}

} // namespace talus::app
