#include "bench/kernel_cases.hpp"
#include "bench/log.hpp"
#include "bench/median.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "comm/communicator.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/util/require.hpp"
#include "core/util/timer.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

struct KernelsArguments {
  int percent = 100;
  int rounds = 5;
  std::string log;
};

void run_kernels(const Context& context, const KernelsArguments& arguments) {
  require_between("percent", arguments.percent, 1, 10'000);
  require_positive("rounds", arguments.rounds);
  EventLog log(context, arguments.log);
  log.start("bench kernels", {{"percent", arguments.percent}});
  const Context alone(MPI_COMM_SELF);
  Json results;
  for (const auto& [name, prepare] : kernel_cases()) {
    std::vector<double> seconds;
    communicator_of(context).agree([&, prepare = prepare] {
      const std::function<void()> work = prepare(alone, arguments.percent / 100.0);
      for (int round = -1; round < arguments.rounds; ++round) { // the first one warms up
        const Timer timer;
        work();
        fence(alone.space());
        if (round >= 0)
          seconds.push_back(timer.seconds());
      }
    });
    const double slowest = communicator_of(context).max(median(seconds));
    results[name + "_seconds"] = slowest;
    say(context, fmt::format("{:<16}{:>10.3f} ms", name, slowest * 1e3));
  }
  log.write("done", {results});
  log.check();
}

} // namespace

void add_bench_kernels(Command& parent) {
  auto [table, arguments] = parent.add_command(
      "kernels", "Time the kernels for sparse and skewed data, on each rank by itself",
      run_kernels);
  table.add("percent", &arguments->percent, "Of the usual sizes [100]");
  table.add("rounds", &arguments->rounds, "Of which the median counts [5]");
  table.add("log", &arguments->log, "Where to write events (JSON Lines)");
}

} // namespace talus::app
