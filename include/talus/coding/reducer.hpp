#pragma once

#include <talus/coding/code.hpp>
#include <talus/core/error.hpp>
#include <talus/core/views.hpp>
#include <talus/runtime/context.hpp>
#include <talus/train/timing.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace talus::coding {

/// Slows workers down by sleeping, for tests and studies. The maps go by rank.
struct Simulation {
  std::map<int, double> delay_seconds = {}; ///< at the start of every round
  std::map<int, double> slowdown = {};      ///< a factor on the time of each partition
  /// So many workers, drawn anew in each round, are delayed by `random_delay_seconds`.
  int random_stragglers = 0;
  double random_delay_seconds = 0;
  std::uint64_t seed = 1;
  /// The least time that a partition takes.
  double partition_seconds = 0;
};

struct ReducerOptions {
  /// How long the end of a run waits for the workers before it throws a ShutdownTimeout.
  double shutdown_seconds = 30;
  Simulation simulation = {};
  /// Told the ranks that are missing, once in any wait that is unusually long.
  std::function<void(const std::vector<int>&)> on_long_wait = {};
  /// Told on rank 0 of each worker that has died, if MPI lets the job outlive it.
  std::function<void(int rank)> on_death = {};
};

/// The coordinator has done all its work, but some worker does not answer. End the job with
/// MPI_Abort.
class ShutdownTimeout : public PeerTimeout {
public:
  using PeerTimeout::PeerTimeout;
};

struct Round {
  double loss = 0; ///< summed over the partitions
  /// Computing and communicating are means over the workers whose replies were used.
  Timing timing;
  /// When each worker's last message came, if it sent any before the round was over. In a tree,
  /// this and the timing are of rank 0's own group.
  std::vector<std::optional<double>> reply_seconds;
};

/// Overwrites `gradient` with that of one partition's loss, and returns the loss. Both are sums
/// over the partition's rows.
using GradientFunction = std::function<double(const Vector<const double>& parameters, int partition,
                                              const Vector<double>& gradient)>;

/// Sums a gradient and its loss over partitions of the data, without waiting for stragglers.
///
/// Rank 0 coordinates, and rank r is worker r - 1 of the code. A rank that is alone is both.
class Reducer {
public:
  /// All ranks must give the same arguments. Gradients have `length` elements.
  Reducer(const Context& context, const CodeOptions& code, std::int64_t length,
          const ReducerOptions& options = {});
  Reducer(Reducer&&) noexcept;
  Reducer& operator=(Reducer&&) noexcept;
  ~Reducer();

  const Code& code() const;
  /// The partitions that this rank will be asked about, ascending.
  const std::vector<int>& own_partitions() const;

  /// Rank 0 calls `coordinate`, while the workers answer its rounds with `gradient`. Neither
  /// function may be collective. Save results inside `coordinate`: only after it does anything wait
  /// for every worker. If either function throws, every rank throws an Error. Collective.
  ///
  /// If MPI has fault tolerance, as many workers may die as may be slow. One more makes `reduce`
  /// throw a PeerTimeout, and `run` an Error. Afterwards the Context has only the living ranks.
  void run(const GradientFunction& gradient, const std::function<void()>& coordinate);

  /// One round: returns as soon as enough replies give the full `gradient` at `parameters`, which
  /// may have any length. Only inside `coordinate`. It throws a PeerTimeout if the round lasts
  /// longer than the Context's timeout.
  Round reduce(const Vector<const double>& parameters, const Vector<double>& gradient);

private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace talus::coding
