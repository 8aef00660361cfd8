#include "cli/checkpoints.hpp"
#include "cli/common_options.hpp"
#include "cli/event_log.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/subcommands.hpp"
#include "mlp/metrics.hpp"

#include <talus/mlp/trainer.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct TrainArguments {
  SampleFiles<SampleOptions> data;
  std::string model, log;
  mlp::Options options;
};

Json metrics_json(const mlp::Metrics& train, const std::optional<mlp::Metrics>& test) {
  return {{"train_loss", train.loss},
          {"train_accuracy", to_json(train.accuracy)},
          {"test_loss", test ? Json(test->loss) : Json()},
          {"test_accuracy", test ? to_json(test->accuracy) : Json()}};
}

std::string metrics_text(const mlp::Metrics& train, const std::optional<mlp::Metrics>& test) {
  std::string text;
  if (test)
    text = test->accuracy ? fmt::format("test accuracy {:.4f}  ", *test->accuracy)
                          : fmt::format("test loss {:#.5g}  {}  ", test->loss, fit_text(*test));
  return text + fmt::format("train loss {:#.5g}{}", train.loss,
                            test || train.rmse.empty() ? "" : "  " + fit_text(train));
}

/// Judged by each rank's first rows. Collective.
bool has_large_features(const Context& context, const Samples& samples) {
  const std::span first(samples.features.data(),
                        std::min<std::size_t>(100, samples.features.extent(0)) *
                            samples.features.extent(1));
  return context.sum(std::ranges::count_if(first, [](float x) { return std::abs(x) >= 1000; })) > 0;
}

void run_train(const Context& context, TrainArguments arguments) {
  const Stopwatch timer;
  const Resumption claim =
      claim_run_files(context, {arguments.data.paths(), arguments.model, arguments.log},
                      arguments.options.checkpoint, arguments.options.patience);
  auto [train, test] = read_sets(context, arguments.data);

  if (!arguments.options.standardize && has_large_features(context, train))
    say(context,
        "note: some features are in the thousands or more, so --standardize is likely to help");

  EventLog log(context, arguments.log, claim.resumes);
  arguments.options.checkpoint.on_written = [&](int done, bool suspends) {
    log_checkpoint(log, "epoch", done, suspends);
  };
  mlp::Trainer trainer(context, std::move(train), arguments.options, test);

  const mlp::Options& options = trainer.options();
  const char* loss = name_in(mlp::loss_names, options.loss.value_or(mlp::Loss::squared));
  say(context, fmt::format("{} loss, batch {}, seed {}, on {} x {} (ranks x threads)", loss,
                           options.batch, options.seed, context.size(), context.threads()));
  say_notes(context, mlp::Trainer::notes());

  log.start("mlp train", {{"hidden", options.hidden},
                          {"loss", loss},
                          {"epochs", options.epochs},
                          {"batch", options.batch},
                          {"step", options.optimizer.step},
                          {"seed", options.seed}});
  mlp::EpochReport last;
  last.epoch = trainer.epoch();
  const int first_epoch = trainer.epoch();
  const mlp::Model model = [&] {
    Progress progress(context.rank() == 0, options.epochs);
    return mlp::train(trainer, [&](const mlp::EpochReport& report) {
      last = report;
      log.write("epoch",
                {{{"epoch", report.epoch}, {"samples", report.samples}, {"step", report.step}},
                 to_json(report.timing),
                 metrics_json(report.train, report.test)});
      progress.show(report.epoch, metrics_text(report.train, report.test),
                    static_cast<double>(report.samples) / report.timing.seconds, "samples");
    });
  }();
  if (!arguments.model.empty())
    model.save(arguments.model);
  if (last.epoch == first_epoch || last.epoch != trainer.epoch()) { // no report is of this model
    last.train = trainer.evaluate();
    last.test = trainer.evaluate_test();
  }
  Json metrics = metrics_json(last.train, last.test);
  if (const auto& tested = last.test; !last.train.rmse.empty())
    metrics.update(Json{{"test_rmse", tested ? Json(tested->rmse) : Json()},
                        {"test_r2", tested ? Json(tested->r2) : Json()}});
  finish_training(context, log,
                  {last.epoch, options.epochs, timer.seconds(), model.checksum(), arguments.model,
                   "epoch", options.patience, trainer.epoch(), claim.lacks_best_state},
                  metrics, metrics_text(last.train, last.test));
  log.check();
}

void add_network(Command command, mlp::Options& options) {
  command.add_heading("Network");
  command.add_widths("--hidden", options.hidden,
                     "Widths of the hidden layers, or 'none' [256,128]");
  command.add_enum("--activation", mlp::activation_names, options.activation, "[relu]");
  command.add_choice("--loss", {mlp::loss_names.begin(), mlp::loss_names.end()},
                     "[from the labels]",
                     [&](std::size_t choice) { options.loss = static_cast<mlp::Loss>(choice); });
  command.add_flag("--standardize,--standardise", options.standardize,
                   "Give each feature, and each quantity to predict, mean 0 and deviation 1");
}

void add_training(Command command, mlp::Options& options) {
  optim::Options& optimizer = options.optimizer;
  command.add_heading("Training");
  command.add_option("-e,--epochs", options.epochs, "Passes over the samples [10]");
  command.add_option("--batch", options.batch, "Samples in a step, over all ranks [128]");
  command.add_enum("--optimizer", std::array{"sgd", "adam"}, optimizer.rule, "[adam]");
  command.add_option("--step", optimizer.step, "[0.001; sgd: 0.01]");
  command.add_option("--momentum", optimizer.momentum, "Also Adam's beta 1 [0.9]");
  command.add_option("--beta2", optimizer.beta2, "[0.999]");
  command.add_option("--weight-decay", optimizer.weight_decay, "As in PyTorch's SGD and AdamW [0]");
  command.add_enum("--schedule", optim::schedule_names, optimizer.schedule, "[constant]");
  command.add_option("--decay-epochs", optimizer.decay_epochs,
                     "Of the step and inverse schedules [10]");
  command.add_option("--decay-factor", optimizer.decay_factor, "Of the step schedule [0.1]");
  command.add_option("--seed", options.seed, "[1]");
  add_patience(command, options.patience, "epochs");
  command.add_option("--max-runtime", options.max_seconds,
                     "Seconds of training to stop after [0: never]");
  command.add_option("--overlap", options.overlap, "Reduce during the backward pass [1]");
}

} // namespace

void add_mlp_train(Command parent) {
  auto [command, arguments] =
      parent.add_command("train", "Train a multilayer perceptron", run_train);
  add_sample_files(command, arguments->data).required();
  command.add_option("--model", arguments->model, "Where to write the model (safetensors)");
  command.add_option("--log", arguments->log, "Where to write events (JSON Lines)");
  add_network(command, arguments->options);
  add_training(command, arguments->options);
  add_checkpoint_options(command, arguments->options.checkpoint);
  add_encoding_options(command, arguments->data.reading);
  add_ring_options(command, arguments->options.ring);
}

} // namespace talus::app
