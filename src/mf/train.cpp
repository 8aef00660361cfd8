#include <talus/mf/trainer.hpp>

namespace talus::mf {

Model train(Trainer& trainer, const EpochCallback& on_epoch) {
  const Options& options = trainer.options();
  const EpochReport start{trainer.epoch(), 0, options.step, {}, trainer.evaluate()};
  if (on_epoch)
    on_epoch(start);
  double seconds = 0; // the same on all ranks, so they stop together
  for (bool last = trainer.epoch() >= options.epochs; !last;) {
    EpochReport report = trainer.step();
    seconds += report.timing.seconds;
    const bool out_of_time =
        options.max_seconds > 0 && (seconds > options.max_seconds ||
                                    seconds + report.timing.seconds > 1.05 * options.max_seconds);
    last = out_of_time || report.epoch == options.epochs;
    if (last)
      report.metrics = trainer.evaluate();
    if (on_epoch)
      on_epoch(report);
  }
  return trainer.model();
}

Model train(const Context& context, Ratings ratings, const Options& options,
            const EpochCallback& on_epoch) {
  Trainer trainer(context, std::move(ratings), options);
  return train(trainer, on_epoch);
}

} // namespace talus::mf
