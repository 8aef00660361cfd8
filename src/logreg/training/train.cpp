#include "logreg/training/trainer_impl.hpp"
#include "train/loop.hpp"
#include "train/suspension.hpp"

namespace talus::logreg {

Model train(Trainer& trainer, const Callbacks& callbacks) {
  const Options& options = trainer.options();
  const auto test_loss_in = [](const Evaluation& evaluation) {
    const auto& metrics = evaluation.validation ? evaluation.validation : evaluation.test;
    return metrics ? std::optional(metrics->log_loss) : std::nullopt;
  };
  const train::Workload<IterationReport> workload{
      .steps_done = [&] { return trainer.iteration(); },
      .complete = [&] { return trainer.converged() || trainer.iteration() >= options.iterations; },
      .measure_test_loss = [&] { return test_loss_in(trainer.evaluate()); },
      .test_loss_in =
          [&](const IterationReport& report) { return test_loss_in(report.evaluation); },
      .on_step = callbacks.on_iteration};
  train::Outcome outcome = train::Outcome::finished; // only rank 0 learns another
  trainer.run([&] {
    outcome = train::run_training_loop(Communicator(MPI_COMM_SELF), impl_of(trainer), workload);
    if (outcome == train::Outcome::finished && callbacks.on_finish)
      callbacks.on_finish(trainer.model());
  });
  if (communicator_of(impl_of(trainer).context).sum(outcome == train::Outcome::suspended ? 1 : 0) >
      0) {
    train::take_suspension_request(); // one signal reaches many ranks, and some report it late
    train::throw_suspended(options.checkpoint);
  }
  return trainer.model();
}

Model train(const Context& context, Dataset data, const Options& options,
            const Callbacks& callbacks) {
  Options own = options;
  const auto test = train::hold_out_for(own, context, data);
  Trainer trainer(context, std::move(data), own, test);
  return train(trainer, callbacks);
}

} // namespace talus::logreg
