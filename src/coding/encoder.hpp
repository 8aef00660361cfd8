#pragma once

#include "core/util/timer.hpp"

#include <talus/coding/reducer.hpp>

namespace talus::coding {

/// Computes one worker's messages, as slowly as the simulation asks.
class Encoder {
public:
  /// Tells whether the job has gone stale.
  using Interrupted = std::function<bool()>;

  Encoder(const ExecutionSpace& space, Code code, int worker, std::int64_t length,
          Simulation simulation);

  /// Puts a message of this round in `sum`, and returns its loss, or nothing once it is
  /// `interrupted`. It asks between partitions and while it sleeps.
  std::optional<double> encode(const GradientFunction& gradient, std::int64_t round, int message,
                               const Vector<const double>& parameters, const Vector<double>& sum,
                               const Interrupted& interrupted) const;

private:
  double delay_seconds(std::int64_t round) const;

  ExecutionSpace space_;
  Code code_;
  int worker_;
  Simulation simulation_;
  Vector<double> partial_; ///< empty if every message has one term
};

/// Throws an OptionError on this rank alone. `ranks` counts the coordinator.
void require_valid(const Simulation& simulation, int ranks);

} // namespace talus::coding
