#pragma once

#include "comm/communicator.hpp"
#include "core/util/timer.hpp"
#include "train/run/event_log.hpp"

#include <talus/core/option_table.hpp>
#include <talus/train/assessment.hpp>
#include <talus/train/checkpoint.hpp>
#include <talus/train/observer.hpp>

namespace talus::train {

/// What a run tells of the model that it ends with.
struct Ending {
  std::string unit;
  int kept = 0; ///< the step of the model
  /// Fewer steps than these mean that patience or time has run out.
  int planned = 0;
  int patience = 0;
  std::string merit; ///< of the step that was kept, as in "the lowest test loss"
  Json measures;
  std::string measures_text;
  std::optional<std::string> shortfall;
  std::optional<Assessment> assessment = std::nullopt;
};

/// The files, the messages and the log of one run, whatever it trains.
class Run {
public:
  Run(const Context& context, Observer outer);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// `claim_files`, which also tells whether the run resumes, and has its checkpoints logged.
  /// Collective.
  void claim(const TrainingFiles& files, Checkpointing& checkpointing, int patience,
             const std::string& unit);
  /// For a patience that only the trainer has chosen or inherited. Collective.
  void claim_best_state(const Checkpointing& checkpointing, int patience);
  bool resumes() const { return resumes_; }
  /// With those before a checkpoint, and those after the best.
  int steps_done() const { return steps_done_; }

  /// Opens the log, with the `options` and further `facts`. Until then, an old log stays whole.
  /// Collective.
  void start(const std::string& command, OptionTable& options, const Json& facts);
  /// Logs and shows a step. Collective over `comm`, the ranks that step.
  void show(const Communicator& comm, StepReport step, std::initializer_list<Json> parts);
  /// Throws an Error on this rank alone if the observer wants that.
  void stop_if_wanted() const;
  /// Only rank 0 need call it.
  void finish(const Ending& ending, const std::string& checksum);
  /// Throws if the log has failed. Returns the notes of rank 0. Collective.
  std::vector<std::string> close();

  const Context context;
  /// It also collects the notes.
  Observer observer;
  EventLog log;
  const Timer timer;

private:
  TrainingFiles files_;
  CheckpointClaim claim_;
  bool resumes_ = false;
  int steps_done_ = 0;
  std::vector<std::string> notes_;
};

} // namespace talus::train
