#pragma once

#include "command.hpp"

#include <talus/train/checkpoint.hpp>

namespace talus::app {

class EventLog;

constexpr int stopped_with_checkpoint = 75;

/// With --checkpoint, SIGUSR1 and SIGTERM ask training to stop, from the moment it is parsed.
void add_checkpoint_options(Command command, Checkpointing& checkpointing);

/// Whether the run will go on from a checkpoint. Collective.
bool resumes(const Context& context, const Checkpointing& checkpointing);

/// Reports a checkpoint. `unit` is what `done` counts.
void log_checkpoint(EventLog& log, const std::string& unit, int done, bool suspends);

} // namespace talus::app
