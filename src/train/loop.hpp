#pragma once

#include "core/kokkos/profiling.hpp"
#include "machine/pinning.hpp"
#include "train/early_stopping.hpp"
#include "train/supervisor.hpp"

namespace talus::train {

/// What the training loop needs to know of a workload. A step is an epoch or an iteration.
template <class Report>
struct Workload {
  std::function<int()> steps_done;
  /// Whether the options ask for no more steps.
  std::function<bool()> complete;
  /// Of the parameters as they are: on the validation set, or else on the test set, if there is
  /// one.
  std::function<std::optional<double>()> measure_test_loss;
  std::function<std::optional<double>(const Report&)> test_loss_in;
  /// The user's callback, which may be empty.
  const std::function<void(const Report&)>& on_step;
  /// May amend the report of a step after which steps or time have run out.
  std::function<void(Report&)> finish_report = {};
};

enum class Outcome : std::uint8_t { finished, suspended };

/// Steps `trainer`, which is a `Trainer::Impl`, until it is complete, out of patience or out of
/// time, and writes its checkpoints. A finished trainer is left in its best state. Collective over
/// `comm`, the ranks that step the trainer.
template <class Trainer, class Report>
[[nodiscard]] Outcome run_training_loop(const Communicator& comm, Trainer& trainer,
                                        const Workload<Report>& workload) {
  const ProfilingRegion region("talus::train::loop");
  EarlyStopping stopping(comm, trainer, [&] {
    return TestScore{workload.steps_done(), workload.measure_test_loss()};
  });
  Supervisor supervisor(comm, trainer.options.checkpoint, trainer.options.max_seconds,
                        [&] { stopping.checkpoint(); });
  while (supervisor.goes_on(workload.steps_done(), workload.complete() || stopping.exhausted())) {
    machine::pin_new_threads(); // the callback may have used OpenMP
    Report report = supervisor.run_step(workload.steps_done(), [&] { return trainer.step(); });
    const bool out_of_time = supervisor.out_of_time_after(report.timing.seconds);
    if (workload.finish_report && (out_of_time || workload.complete()))
      workload.finish_report(report);
    stopping.observe({workload.steps_done(), workload.test_loss_in(report)});
    if (workload.on_step)
      workload.on_step(report);
  }
  if (supervisor.suspended())
    return Outcome::suspended;
  stopping.return_to_best();
  return Outcome::finished;
}

} // namespace talus::train
