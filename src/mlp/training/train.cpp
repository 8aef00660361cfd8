#include "mlp/training/defaults.hpp"
#include "mlp/training/trainer_impl.hpp"
#include "train/loop.hpp"

namespace talus::mlp {

Model train(Trainer& trainer, const EpochCallback& on_epoch) {
  const Options& options = trainer.options();
  const bool validates = options.validation_fraction > 0;
  const auto& validation = impl_of(trainer).validation_set;
  // Where the user has not asked for stopping, the luck of a small set must not cause it.
  const bool doubts = validation && impl_of(trainer).chosen.contains("patience");
  const auto loss_in = [&](const std::optional<Metrics>& held_out,
                           const auto& training_loss) -> std::optional<double> {
    if (!held_out || !doubts)
      return held_out ? std::optional(held_out->loss) : std::nullopt;
    return cautious_loss(options, trainer.epoch(), held_out->loss, validation->labels.samples,
                         training_loss());
  };
  const train::Workload<EpochReport> workload{
      .steps_done = [&] { return trainer.epoch(); },
      .complete = [&] { return trainer.epoch() >= options.epochs; },
      .measure_test_loss =
          [&] {
            return loss_in(validates ? trainer.evaluate_validation() : trainer.evaluate_test(),
                           [&] { return trainer.evaluate().loss; });
          },
      .test_loss_in =
          [&](const EpochReport& report) {
            return loss_in(validates ? report.validation : report.test,
                           [&] { return report.train.loss; });
          },
      .on_step = on_epoch};
  if (train::run_training_loop(impl_of(trainer).comm, impl_of(trainer), workload) ==
      train::Outcome::suspended)
    train::throw_suspended(options.checkpoint);
  return trainer.model();
}

Model train(const Context& context, Samples samples, const Options& options,
            const EpochCallback& on_epoch) {
  Options own = options;
  const auto test = train::hold_out_for(own, context, samples);
  Trainer trainer(context, std::move(samples), own, test);
  return train(trainer, on_epoch);
}

} // namespace talus::mlp
