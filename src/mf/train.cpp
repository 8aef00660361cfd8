#include <talus/mf/trainer.hpp>

#include "train/time_limit.hpp"

namespace talus::mf {

Model train(Trainer& trainer, const EpochCallback& on_epoch) {
  const Options& options = trainer.options();
  const EpochReport start{trainer.epoch(), 0, options.step, {}, trainer.evaluate()};
  if (on_epoch)
    on_epoch(start);
  detail::TimeLimit limit(options.max_seconds);
  for (bool last = trainer.epoch() >= options.epochs; !last;) {
    EpochReport report = trainer.step();
    last = limit.reached_after(report.timing.seconds) || report.epoch == options.epochs;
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
