#pragma once

#include "comm/communicator.hpp"
#include "core/util/timer.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace talus::comm {

/// For the communicators that are given none, and for the start and the end of MPI.
double& usual_timeout_seconds();

/// Throws an OptionError on this rank alone.
void require_valid_timeout(double seconds);

/// Keeps the ranks that wait for this one from timing out. Long work should call it often. It is
/// cheap, and does nothing on any thread but the one that made the communicators.
void show_progress();

/// As in "rank 2" or "ranks 2, 3".
std::string name_ranks(const std::vector<int>& ranks);

/// Wall time, less any in which the process was suspended. It must be read at least every second.
class AwakeTimer {
public:
  double seconds();

private:
  double seconds_ = 0;
  Timer lap_;
};

/// Limits one wait for other ranks. Early on, it calls the roll, and the others then have the whole
/// timeout to answer. If all do, and one is still getting on with its work, the wait starts afresh.
class Deadline {
public:
  /// Without a `roll_call`, nobody is asked. With a `peer`, no other rank matters.
  Deadline(RollCall* roll_call, double timeout_seconds, std::optional<int> peer = std::nullopt);
  explicit Deadline(const Communicator& comm, std::optional<int> peer = std::nullopt)
      : Deadline(comm.roll_call(), comm.timeout_seconds(), peer) {}

  /// Call it between polls. Throws a PeerTimeout that names the ranks that do not answer.
  void check();
  /// Call it when this rank has made progress.
  void restart();

private:
  [[noreturn]] void expire() const;

  RollCall* roll_call_;
  double timeout_seconds_;
  std::optional<int> peer_;
  AwakeTimer timer_;
  double renewed_at_ = 0;
  bool called_ = false;
};

/// Runs an MPI `call` that blocks, and has no form that could be polled. Nothing can interrupt it,
/// so when time is up, another thread throws the PeerTimeout, which terminates the process.
void run_under_watchdog(const char* purpose, const std::function<void()>& call,
                        double timeout_seconds);

} // namespace talus::comm
