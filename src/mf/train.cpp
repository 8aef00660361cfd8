#include <talus/mf/trainer.hpp>

#include "train/loop.hpp"

namespace talus::mf {

Model train(Trainer& trainer, const EpochCallback& on_epoch) {
  const Options& options = trainer.options();
  const Communicator& comm = communicator_of(trainer.context());
  const EpochReport start{trainer.epoch(), 0, options.step, {}, trainer.evaluate()};
  if (on_epoch && start.epoch == 0)
    on_epoch(start);
  const auto loss_in = [](const Metrics& metrics) {
    return metrics.test_ndcg ? std::optional(-*metrics.test_ndcg) : metrics.test_loss;
  };
  const train::Workload<EpochReport> workload{
      .steps_done = [&] { return trainer.epoch(); },
      .complete = [&] { return trainer.epoch() >= options.epochs; },
      .measure_test_loss = [&] { return loss_in(trainer.evaluate()); },
      .test_loss_in = [&](const EpochReport& report) { return loss_in(report.metrics); },
      .on_step = on_epoch,
      .finish_report = [&](EpochReport& report) { report.metrics = trainer.evaluate(); }};
  if (train::run_training_loop(comm, trainer, workload) == train::Outcome::suspended)
    train::throw_suspended(options.checkpoint);
  return trainer.model();
}

Model train(const Context& context, Ratings ratings, const Options& options,
            const EpochCallback& on_epoch) {
  auto test = train::hold_out_for(options.patience, context, ratings);
  Trainer trainer(context, std::move(ratings), options, std::move(test));
  return train(trainer, on_epoch);
}

} // namespace talus::mf
