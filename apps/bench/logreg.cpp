#include "bench/log.hpp"
#include "bench/median.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "comm/communicator.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/kokkos/spans.hpp"
#include "core/util/require.hpp"
#include "core/util/timer.hpp"
#include "logreg/kernels/gradient.hpp"

#include <talus/io/generate.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct LogregArguments {
  SyntheticClasses data{.rows = 554'400};
  int rounds = 21;
  std::string log;
};

/// Only reads: a CPU thread from four places at once, which suits its prefetchers best.
struct ReadMatrix {
  static constexpr int streams = 4;
  static constexpr int width = host_backend ? 8 : 1;

  const double* values;
  std::int64_t stream_length;
  double* sink;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    double sums[streams][width] = {};
    for (std::int64_t at = begin * width; at < end * width; at += width)
      for (int stream = 0; stream < streams; ++stream)
        for (int i = 0; i < width; ++i)
          sums[stream][i] += values[stream * stream_length + at + i];
    double total = 0;
    for (const auto& stream : sums)
      for (const double sum : stream)
        total += sum;
    if (total == 1e300) // never, but the compiler cannot know
      *sink = total;
  }
};

void run_logreg(const Context& context, const LogregArguments& arguments) {
  require_positive("rounds", arguments.rounds);
  EventLog log(context, arguments.log);
  log.start("bench logreg", {{"rows", arguments.data.rows}, {"columns", arguments.data.columns}});
  const ExecutionSpace& space = context.space();
  const Dataset data = generate_classes(context, arguments.data);
  const logreg::Gradient gradient = logreg::make_gradient(context, data);
  const Matrix<const double> matrix = logreg::DeviceRows::of(context.space(), data).dense;
  const auto copy =
      allocate<Matrix<double>>(context.space(), "talus::bench::copy", data.rows(), data.columns());
  const Vector<double> point("talus::bench::point", data.columns() + 1);
  const Vector<double> sum("talus::bench::gradient", point.size());
  Kokkos::deep_copy(point, 0.01);

  const auto time = [&](const auto& work) {
    const Timer timer;
    work();
    fence(space);
    return communicator_of(context).max(timer.seconds());
  };
  const auto steps =
      static_cast<std::int64_t>(matrix.size() / ReadMatrix::streams / ReadMatrix::width);
  std::array<std::vector<double>, 3> seconds;
  for (int round = 0; round < arguments.rounds; ++round) {
    seconds[0].push_back(time([&] { gradient(point, sum); }));
    seconds[1].push_back(time([&] {
      for_each_span("talus::bench::read", space, steps, {1 << 14, ReadMatrix::width},
                    ReadMatrix{matrix.data(), steps * ReadMatrix::width, sum.data()});
    }));
  }
  for (int round = 0; round < arguments.rounds; ++round)
    seconds[2].push_back(time([&] { Kokkos::deep_copy(space, copy, matrix); }));

  const auto [ours, reading, copying] =
      std::array{median(seconds[0]), median(seconds[1]), median(seconds[2])};
  const double bytes = 8.0 * static_cast<double>(arguments.data.rows * arguments.data.columns);
  log.write("done", {{{"seconds", ours},
                      {"read_seconds", reading},
                      {"copy_seconds", copying},
                      {"bytes", bytes}}});
  say(context,
      fmt::format("{:.3g} ms a gradient, {:.1f} GB/s: {:.0f}% of only reading, and {:.0f}% "
                  "of a copy's reads and writes",
                  ours * 1e3, bytes / ours / 1e9, 100 * reading / ours, 50 * copying / ours));
  log.check();
}

} // namespace

void add_bench_logreg(Command& parent) {
  auto [table, arguments] = parent.add_command(
      "logreg", "Time a dense logistic gradient beside the memory's bandwidth", run_logreg);
  table.add("rows", &arguments->data.rows, "[554400]");
  table.add("columns", &arguments->data.columns, "[100]");
  table.add("rounds", &arguments->rounds, "Of which the median counts [21]");
  table.add("log", &arguments->log, "Where to write events (JSON Lines)");
}

} // namespace talus::app
