#include "coding/encoder.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/polling_interval.hpp"
#include "core/util/random.hpp"
#include "core/util/require.hpp"

namespace talus::coding {
namespace {

double value_or(const std::map<int, double>& values, int rank, double usual) {
  const auto found = values.find(rank);
  return found == values.end() ? usual : found->second;
}

/// False if it was interrupted.
bool sleep_until(const Timer& timer, double seconds, const Encoder::Interrupted& interrupted) {
  for (PollingInterval interval; timer.seconds() < seconds;
       interval.pause(seconds - timer.seconds()))
    if (interrupted())
      return false;
  return true;
}

} // namespace

Encoder::Encoder(const ExecutionSpace& space, Code code, int worker, std::int64_t length,
                 Simulation simulation)
    : space_(space), code_(std::move(code)), worker_(worker), simulation_(std::move(simulation)) {
  KOKKOS_EXPECTS(worker >= 0 && worker < code_.workers());
  if (code_.messages() > 1 || code_.terms(worker, 0).size() > 1)
    partial_ = zeros<Vector<double>>(space, "talus::coding::partial", length);
}

double Encoder::delay_seconds(std::int64_t round) const {
  const Permutation order(code_.workers(),
                          Random(simulation_.seed, Purpose::stragglers).at(round).bits());
  const bool drawn = std::cmp_less(order(worker_), simulation_.random_stragglers);
  return value_or(simulation_.delay_seconds, worker_ + 1, 0) +
         (drawn ? simulation_.random_delay_seconds : 0);
}

std::optional<double> Encoder::encode(const GradientFunction& gradient, std::int64_t round,
                                      int message, const Vector<const double>& parameters,
                                      const Vector<double>& sum,
                                      const Interrupted& interrupted) const {
  const ProfilingRegion region("talus::coding::encode");
  const Timer timer;
  double due = message == 0 ? delay_seconds(round) : 0; // waking late must not add up
  if (!sleep_until(timer, due, interrupted))
    return std::nullopt;
  double loss = 0;
  bool first = true;
  for (const auto [partition, weight] : code_.terms(worker_, message)) {
    if (interrupted())
      return std::nullopt;
    const Timer work;
    loss += weight * gradient(parameters, partition, first ? sum : partial_);
    if (!first)
      combine(space_, sum, 1, sum, weight, partial_);
    else if (weight != 1)
      scale(space_, sum, weight, sum);
    first = false;
    fence(space_);
    due += value_or(simulation_.slowdown, worker_ + 1, 1) *
           std::max(work.seconds(), simulation_.partition_seconds);
    if (!sleep_until(timer, due, interrupted))
      return std::nullopt;
  }
  return loss;
}

void require_valid(const Simulation& simulation, int ranks) {
  const auto require_worker = [&](int rank) {
    if (rank < 1 || rank >= ranks)
      throw OptionError(fmt::format("rank {} cannot be slowed down: {}", rank,
                                    ranks == 1
                                        ? "one process has no workers; start several with mpirun"
                                        : fmt::format("the workers are ranks 1 to {}", ranks - 1)));
  };
  for (const auto& [rank, seconds] : simulation.delay_seconds) {
    require_worker(rank);
    require_not_negative("a delay", seconds);
  }
  for (const auto& [rank, factor] : simulation.slowdown) {
    require_worker(rank);
    require_between("a slowdown", factor, 1.0, 1e6);
  }
  require_between("the number of random stragglers", simulation.random_stragglers, 0, ranks - 1);
  require_not_negative("a delay", simulation.random_delay_seconds);
  require_not_negative("the simulated cost", simulation.partition_seconds);
}

} // namespace talus::coding
