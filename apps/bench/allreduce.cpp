#include "bench/blocking_sum.hpp"
#include "bench/log.hpp"
#include "bench/median.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "comm/communicator.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/util/require.hpp"
#include "core/util/timer.hpp"

#include <talus/collectives/ring.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct AllreduceArguments {
  std::int64_t min_bytes = 4;
  std::int64_t max_bytes = std::int64_t{64} << 20;
  int rounds = 9;
  std::string log;
  RingOptions ring;
};

void require_right_sums(const Communicator& comm, Ring& ring, const Vector<float>& buffer) {
  const HostVector<float> host("talus::bench::check", buffer.size());
  for (std::size_t i = 0; i < host.size(); ++i)
    host(i) = static_cast<float>(i % 251 + comm.rank());
  Kokkos::deep_copy(buffer, host);
  ring.run(Collective::allreduce, buffer);
  Kokkos::deep_copy(host, buffer);
  const std::size_t p = comm.size();
  comm.agree([&] {
    for (std::size_t i = 0; i < host.size(); ++i)
      if (const std::size_t sum = i % 251 * p + p * (p - 1) / 2; host(i) != static_cast<float>(sum))
        throw Error(
            fmt::format("the allreduce of {} floats is wrong at element {}", host.size(), i));
  });
  Kokkos::deep_copy(buffer, 0.0F); // so that repeated sums stay finite
}

void run_allreduce(const Context& context, const AllreduceArguments& arguments) {
  const Communicator& comm = communicator_of(context);
  require_between("--max-bytes", arguments.max_bytes, std::int64_t{4}, std::int64_t{1} << 32);
  require_between("--min-bytes", arguments.min_bytes, std::int64_t{4}, arguments.max_bytes);
  require_between("--rounds", arguments.rounds, 1, 1'000'000);
  EventLog log(context, arguments.log);
  log.start("bench allreduce", Json::object());
  Ring ring(context, arguments.ring);
  const Vector<float> ours = ring.allocate<float>(arguments.max_bytes / 4);
  const auto ordinary =
      zeros<Vector<float>>(context.space(), "talus::bench::ordinary_buffer", ours.size());
  const auto theirs = allocate<HostVector<float>>("talus::bench::mpi_buffer", ours.size());
  Kokkos::deep_copy(theirs, 0.0F);

  say(context, "       bytes     Talus us  Ordinary us       MPI us   MPI / Talus");
  for (std::int64_t length = arguments.min_bytes / 4; 4 * length <= arguments.max_bytes;
       length *= 4) {
    const Vector<float> buffer = Kokkos::subview(ours, std::pair(std::int64_t{0}, length));
    const Vector<float> view = Kokkos::subview(ordinary, std::pair(std::int64_t{0}, length));
    require_right_sums(comm, ring, buffer);
    require_right_sums(comm, ring, view);
    const std::int64_t repeats = std::clamp<std::int64_t>((1 << 22) / length, 2, 500);
    const auto time = [&](const auto& reduce) {
      reduce();
      const Timer timer;
      for (std::int64_t i = 0; i < repeats; ++i)
        reduce();
      return comm.max(timer.seconds()) / static_cast<double>(repeats);
    };
    std::vector<double> seconds;
    std::vector<double> ordinary_seconds;
    std::vector<double> mpi_seconds;
    std::vector<double> pass_seconds;
    for (int round = 0; round < arguments.rounds; ++round) {
      seconds.push_back(time([&] { ring.run(Collective::allreduce, buffer); }));
      ordinary_seconds.push_back(time([&] { ring.run(Collective::allreduce, view); }));
      mpi_seconds.push_back(time([&] { blocking_sum(comm, std::span(theirs.data(), length)); }));
      // The least that any allreduce does: each rank reads and writes as much memory as it has.
      pass_seconds.push_back(time([&] {
        for (float& value : std::span(theirs.data(), length))
          value = -value;
      }));
    }
    log.write("size", {{{"bytes", 4 * length},
                        {"seconds", median(seconds)},
                        {"ordinary_seconds", median(ordinary_seconds)},
                        {"mpi_seconds", median(mpi_seconds)},
                        {"pass_seconds", median(pass_seconds)}}});
    say(context, fmt::format("{:>12} {:>12.2f} {:>12.2f} {:>12.2f} {:>13.2f}", 4 * length,
                             median(seconds) * 1e6, median(ordinary_seconds) * 1e6,
                             median(mpi_seconds) * 1e6, median(mpi_seconds) / median(seconds)));
  }
  log.check();
}

} // namespace

void add_bench_allreduce(Command& parent) {
  auto [table, arguments] =
      parent.add_command("allreduce", "Time the ring beside MPI_Allreduce", run_allreduce);
  table.add("min_bytes", &arguments->min_bytes, "Sizes grow fourfold from here [4]");
  table.add("max_bytes", &arguments->max_bytes, "[67108864]");
  table.add("rounds", &arguments->rounds, "Alternating rounds, of which the median counts [9]");
  table.add("log", &arguments->log, "Where to write events (JSON Lines)");
  add_options(table, arguments->ring);
}

} // namespace talus::app
