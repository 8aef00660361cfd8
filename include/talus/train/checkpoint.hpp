#pragma once

#include <talus/core/error.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace talus {
class Context;

/// `train` writes checkpoints between epochs or iterations: at intervals, when it stops early, and
/// at the end. The file is always a whole one. All ranks must give the same settings. `train`
/// throws an Error if another job is training with the same file.
struct Checkpointing {
  std::string path = {}; ///< empty for no checkpoints
  /// Whether a new Trainer goes on from the file, if there is one. That may have been written by
  /// another number of ranks, but must be for the same data and options.
  bool resume = false;
  double interval_seconds = 600;
  /// Told the epochs or iterations done, once a file is in place, and whether training stops early.
  std::function<void(int done, bool suspends)> on_written = {};
};

/// The files of a job that trains. Empty paths are skipped.
struct TrainingFiles {
  std::vector<std::string> inputs;
  std::string model = {};
  std::string log = {}; ///< may be a stream
  std::vector<std::string> other_outputs = {};
};

/// Keeps other jobs from a checkpoint for as long as it lives.
struct CheckpointClaim {
  std::shared_ptr<const void> lock = {};
  bool has_checkpoint = false; ///< whether there is one already
  bool has_best_state = false; ///< likewise for the file that a `patience` keeps beside it
};

/// Runs `check_files` on `files` and on those of the checkpoint, and then locks the checkpoint. A
/// second job is thus refused before it has read its data or has changed any file.
CheckpointClaim claim_files(const Context& context, const TrainingFiles& files,
                            const Checkpointing& checkpointing, int patience = 0);

/// What `SampleOptions::keep_ids` must be for a run with these
/// settings, so that one that resumes reads its table as it did before.
bool resumes_with_ids(const Context& context, const Checkpointing& checkpointing);

/// Training has stopped early, at its time limit or on request, and its checkpoint is in place.
class Suspended : public Error {
public:
  using Error::Error;
};

/// Asks a `train` that writes checkpoints to stop after the current epoch or iteration, and to
/// throw Suspended. One rank's request is enough. Safe in a signal handler.
void request_suspension() noexcept;

} // namespace talus
