#include <talus/mf/trainer.hpp>

#include "train/early_stopping.hpp"
#include "train/supervisor.hpp"

namespace talus::mf {

Model train(Trainer& trainer, const EpochCallback& on_epoch) {
  const Options& options = trainer.options();
  const detail::Communicator& comm = communicator_of(trainer.context());
  const EpochReport start{trainer.epoch(), 0, options.step, {}, trainer.evaluate()};
  if (on_epoch && start.epoch == 0)
    on_epoch(start);
  detail::EarlyStopping stopping(comm, trainer, [&] {
    return detail::TestScore{trainer.epoch(), trainer.evaluate().test_loss};
  });
  detail::Supervisor supervisor(comm, options.checkpoint, options.max_seconds,
                                [&] { stopping.checkpoint(); });
  while (supervisor.goes_on(trainer.epoch(),
                            trainer.epoch() >= options.epochs || stopping.exhausted())) {
    EpochReport report = trainer.step();
    if (supervisor.out_of_time_after(report.timing.seconds) || report.epoch == options.epochs)
      report.metrics = trainer.evaluate();
    stopping.observe({report.epoch, report.metrics.test_loss});
    if (on_epoch)
      on_epoch(report);
  }
  if (supervisor.suspended())
    detail::throw_suspended(options.checkpoint);
  stopping.return_to_best();
  return trainer.model();
}

Model train(const Context& context, Ratings ratings, const Options& options,
            const EpochCallback& on_epoch) {
  Trainer trainer(context, std::move(ratings), options);
  return train(trainer, on_epoch);
}

} // namespace talus::mf
