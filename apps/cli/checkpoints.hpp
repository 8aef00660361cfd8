#pragma once

#include "cli/command.hpp"

#include "train/checkpoint_lock.hpp"

#include <talus/train/checkpoint.hpp>

namespace talus::app {

class EventLog;

constexpr int stopped_with_checkpoint = 75;

/// With --checkpoint, SIGUSR1 and SIGTERM ask training to stop, from the moment it is parsed.
void add_checkpoint_options(Command command, Checkpointing& checkpointing);

/// A run's hold on its checkpoint, and what it found there.
struct CheckpointClaim {
  train::CheckpointLock lock;
  bool resumes = false;
  bool lacks_best_state = false; ///< though it resumes, with a patience
};

/// `check_run_files` for a `train` command, which may have further `outputs`. Refuses a second job
/// before it has changed any file. Collective.
CheckpointClaim claim_run_files(const Context& context, const std::vector<std::string>& inputs,
                                const std::string& model, const std::string& log,
                                const Checkpointing& checkpointing, int patience,
                                std::vector<std::string> outputs = {});

/// Reports a checkpoint. `unit` is what `done` counts.
void log_checkpoint(EventLog& log, const std::string& unit, int done, bool suspends);

} // namespace talus::app
