#pragma once

#include "comm/communicator.hpp"
#include "core/util/timer.hpp"
#include "train/checkpoint_lock.hpp"

#include <talus/train/checkpoint.hpp>

namespace talus::train {

/// Decides between steps, which are epochs or iterations, whether training goes on, and when to
/// write a checkpoint. All ranks of `comm` decide alike. No other job gets the checkpoint
/// meanwhile.
class Supervisor {
public:
  /// Collective, as is `write`. A `max_seconds` of 0 is no limit.
  Supervisor(const Communicator& comm, Checkpointing checkpointing, double max_seconds,
             std::function<void()> write);

  /// Counts a step's time, which must be the same on all ranks. Tells whether `max_seconds` are
  /// spent, or whether a further step would pass 1.05 times as many.
  bool out_of_time_after(double seconds);

  /// Call it before each step, with the steps `done`. Collective.
  bool goes_on(int done, bool complete);

  /// Returns `step()`. A rank that steps the trainer alone holds its whole state, so it writes a
  /// checkpoint before it passes on a PeerTimeout, which must have left that state as it was.
  template <class Step>
  auto run_step(int done, Step step) {
    try {
      return step();
    } catch (const PeerTimeout& timeout) {
      if (comm_.size() > 1 || checkpointing_.path.empty())
        throw;
      write_and_rethrow(done, timeout);
    }
  }

  /// Whether it has ended training early, with a checkpoint.
  bool suspended() const { return suspended_; }

private:
  void write(int done);
  [[noreturn]] void write_and_rethrow(int done, const PeerTimeout& timeout);

  const Communicator& comm_;
  Checkpointing checkpointing_;
  CheckpointLock lock_;
  double max_seconds_;
  std::function<void()> write_;
  double spent_seconds_ = 0;
  Timer since_written_;
  bool stepped_ = false;
  bool out_of_time_ = false;
  bool suspended_ = false;
};

[[noreturn]] void throw_suspended(const Checkpointing& checkpointing);

} // namespace talus::train
