#include "mf/training/trainer_impl.hpp"
#include "train/loop.hpp"

namespace talus::mf {

Model train(Trainer& trainer, const EpochCallback& on_epoch) {
  const Options& options = trainer.options();
  Trainer::Impl& impl = impl_of(trainer);
  if (const Metrics start = trainer.evaluate(); on_epoch && trainer.epoch() == 0)
    on_epoch({0, 0, options.step, {}, start});
  const auto loss_in = [](const Metrics& metrics) {
    if (metrics.validation_ndcg || metrics.validation_loss)
      return metrics.validation_ndcg ? std::optional(-*metrics.validation_ndcg)
                                     : metrics.validation_loss;
    return metrics.test_ndcg ? std::optional(-*metrics.test_ndcg) : metrics.test_loss;
  };
  const train::Workload<EpochReport> workload{
      .steps_done = [&] { return trainer.epoch(); },
      .complete = [&] { return trainer.epoch() >= options.epochs; },
      .measure_test_loss = [&] { return loss_in(trainer.evaluate()); },
      .test_loss_in = [&](const EpochReport& report) { return loss_in(report.metrics); },
      .on_step = on_epoch,
      .finish_report = [&](EpochReport& report) { report.metrics = trainer.evaluate(); }};
  if (train::run_training_loop(communicator_of(impl.context), impl, workload) ==
      train::Outcome::suspended)
    train::throw_suspended(options.checkpoint);
  if (!options.keep_entries) {
    trainer.evaluate(); // which it remembers
    impl.solver->free_entries();
    impl.has_entries = false;
  }
  return trainer.model();
}

Model train(const Context& context, Ratings ratings, const Options& options,
            const EpochCallback& on_epoch) {
  Options once = options;
  auto test = train::hold_out_for(once, context, ratings);
  once.keep_entries = false;
  Trainer trainer(context, std::move(ratings), once, std::move(test));
  return train(trainer, on_epoch);
}

} // namespace talus::mf
