#pragma once

#include "cli/command.hpp"

#include <talus/train/checkpoint.hpp>

namespace talus::app {

class EventLog;

constexpr int stopped_with_checkpoint = 75;

/// With --checkpoint, SIGUSR1 and SIGTERM ask training to stop, from the moment it is parsed.
void add_checkpoint_options(Command command, Checkpointing& checkpointing);

/// A run's hold on its checkpoint, and what it found there.
struct Resumption {
  CheckpointClaim claim;
  bool resumes = false;
  bool lacks_best_state = false; ///< though it resumes, with a patience
};

/// `claim_files`, which also tells the user whether the run resumes. Collective.
Resumption claim_run_files(const Context& context, const TrainingFiles& files,
                           const Checkpointing& checkpointing, int patience);

/// Reports a checkpoint. `unit` is what `done` counts.
void log_checkpoint(EventLog& log, const std::string& unit, int done, bool suspends);

} // namespace talus::app
