#include "cli/checkpoints.hpp"
#include "cli/common_options.hpp"
#include "cli/event_log.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/subcommands.hpp"

#include "comm/communicator.hpp"
#include "core/kokkos/allocate.hpp"
#include "machine/blas.hpp"
#include "mlp/model_data.hpp"
#include "optim/update.hpp"

#include <talus/mlp/trainer.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct Arguments {
  std::string train, test, test_labels, model, log;
  std::optional<Split> split;
  SampleOptions reading;
  mlp::Options options;
};

void describe_samples(const Context& context, const Samples& samples, const Timer& timer) {
  say(context,
      fmt::format(
          "{}: {} samples of {} features{}, read in {}", samples.source,
          communicator_of(context).sum(static_cast<std::int64_t>(samples.features.extent(0))),
          samples.features.extent(1),
          samples.label_column.empty() ? "" : " and a label in column " + samples.label_column,
          duration_text(timer.seconds())));
  say_notes(context, samples.notes);
}

std::optional<Samples> test_set_for(const Context& context, Samples& train,
                                    const Arguments& arguments) {
  if (arguments.split)
    return hold_out(context, train, *arguments.split);
  const Timer timer;
  SampleOptions reading = arguments.reading;
  std::optional<Samples> test;
  if (arguments.test.empty()) {
    test = read_test_samples(context, arguments.train, reading);
  } else {
    reading.labels_path = arguments.test_labels;
    reading.trained_from = train.first_index;
    test = read_further_samples(context, arguments.test, reading);
  }
  if (test)
    describe_samples(context, *test, timer);
  return test;
}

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
                          : fmt::format("test loss {:#.5g}  ", test->loss);
  return text + fmt::format("train loss {:#.5g}", train.loss);
}

void run(const Context& context, Arguments arguments) {
  const Timer timer;
  const CheckpointClaim claim = claim_run_files(
      context,
      {arguments.train, arguments.reading.labels_path, arguments.test, arguments.test_labels},
      arguments.model, arguments.log, arguments.options.checkpoint, arguments.options.patience);
  Samples train = read_samples(context, arguments.train, arguments.reading);
  describe_samples(context, train, timer);
  const std::optional<Samples> test = test_set_for(context, train, arguments);
  EventLog log(context, arguments.log, claim.resumes);
  arguments.options.checkpoint.on_written = [&](int done, bool suspends) {
    log_checkpoint(log, "epoch", done, suspends);
  };
  mlp::Trainer trainer(context, std::move(train), arguments.options, test);

  const mlp::Options& options = trainer.options();
  const char* loss =
      mlp::loss_names.at(static_cast<std::size_t>(options.loss.value_or(mlp::Loss::squared)));
  say(context, fmt::format("{} loss, batch {}, seed {}, on {} x {} (ranks x threads)", loss,
                           options.batch, options.seed, context.size(), context.threads()));
  say_notes(context, machine::blas_advice());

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
  finish_training(context, log,
                  {last.epoch, options.epochs, timer.seconds(), model.checksum(), arguments.model,
                   "epoch", options.patience, trainer.epoch(), claim.lacks_best_state},
                  metrics_json(last.train, last.test), metrics_text(last.train, last.test));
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
                   "Give each feature mean 0 and deviation 1");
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
  auto [command, arguments] = parent.add_command("train", "Train a multilayer perceptron", run);
  command
      .add_option("--train", arguments->train,
                  "Samples: IDX, .npy, CSV, LIBSVM, or a folder of partitions")
      .required();
  command.add_option("--train-labels", arguments->reading.labels_path,
                     "If they are in a file of their own");
  const Option test =
      command.add_option("--test", arguments->test, "Samples to measure on [a folder's test part]");
  command.add_option("--test-labels", arguments->test_labels, "Likewise").needs(test);
  add_split_options(command, arguments->split, test);
  command.add_option("--model", arguments->model, "Where to write the model (safetensors)");
  command.add_option("--log", arguments->log, "Where to write events (JSON Lines)");
  add_network(command, arguments->options);
  add_training(command, arguments->options);
  add_checkpoint_options(command, arguments->options.checkpoint);
  add_sample_options(command, arguments->reading);
  add_ring_options(command, arguments->options.ring);
}

} // namespace talus::app
