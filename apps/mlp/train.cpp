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
#include <fmt/ranges.h>

namespace talus::app {
namespace {

struct TrainArguments {
  SampleFiles data;
  std::string model, log;
  mlp::Options options;
  std::shared_ptr<const GivenOptions> given;
};

Json metrics_json(const mlp::EpochReport& report) {
  const auto& test = report.test;
  Json json{{"train_loss", report.train.loss},
            {"train_accuracy", to_json(report.train.accuracy)},
            {"test_loss", test ? Json(test->loss) : Json()},
            {"test_accuracy", test ? to_json(test->accuracy) : Json()}};
  if (const auto& validation = report.validation)
    json.update(Json{{"validation_loss", validation->loss},
                     {"validation_accuracy", to_json(validation->accuracy)}});
  return json;
}

std::string metrics_text(const mlp::EpochReport& report) {
  const auto& test = report.test;
  std::string text;
  if (test)
    text = test->accuracy ? fmt::format("test accuracy {:.4f}  ", *test->accuracy)
                          : fmt::format("test loss {:#.5g}  {}  ", test->loss, fit_text(*test));
  else if (report.validation && report.validation->accuracy)
    text = fmt::format("validation accuracy {:.4f}  ", *report.validation->accuracy);
  if (const auto& validation = report.validation)
    text += fmt::format("validation loss {:#.5g}  {}", validation->loss,
                        test || validation->rmse.empty() ? "" : fit_text(*validation) + "  ");
  return text + fmt::format("train loss {:#.5g}{}", report.train.loss,
                            test || report.validation || report.train.rmse.empty()
                                ? ""
                                : "  " + fit_text(report.train));
}

/// `start` may be null.
void advise(const Context& context, const Samples& train, const mlp::Options& options,
            const mlp::Model* start) {
  if (options.epochs != automatic && options.warmup_epochs > options.epochs)
    say(context,
        "note: --warmup-epochs is above --epochs, so the step never reaches its full size");
  if (start != nullptr && train.open_ended && train.columns() > start->widths().front())
    say(context,
        fmt::format("note: the model of --init-model has {} features, so the others are left out",
                    start->widths().front()));
}

void run_train(const Context& context, TrainArguments arguments) {
  const Stopwatch timer;
  std::optional<mlp::Model> start;
  if (!arguments.data.start_model.empty()) {
    start = mlp::Model::load(context, arguments.data.start_model);
    arguments.data.reading = start->reading(arguments.data.reading);
    arguments.data.reading.skip_unlabelled = true;
  }
  arguments.options.given = names_of(*arguments.given);
  if (start)
    mlp::check(context, arguments.options, *start);
  else
    mlp::check(context, arguments.options);
  check_sets(context, arguments.data, arguments.options);
  const Resumption claim =
      claim_run_files(context, {arguments.data.paths(), arguments.model, arguments.log},
                      arguments.options.checkpoint, arguments.options.patience);
  arguments.data.reading.keep_sparse = true;
  arguments.data.reading.keep_ids = resumes_with_ids(context, arguments.options.checkpoint);
  auto [train, test] = read_sets<Samples>(context, arguments.data);
  advise(context, train, arguments.options, start ? &*start : nullptr);

  EventLog log(context, arguments.log, claim.resumes);
  arguments.options.checkpoint.on_written = [&](int done, bool suspends) {
    log_checkpoint(log, "epoch", done, suspends);
  };
  mlp::Trainer trainer =
      start ? mlp::Trainer(context, std::move(train), arguments.options, test, *start)
            : mlp::Trainer(context, std::move(train), arguments.options, test);
  start.reset();

  const mlp::Options& options = trainer.options();
  const char* loss = name_in(mlp::loss_names, options.loss.value_or(mlp::Loss::squared));
  say_notes(context, trainer.decisions());
  say(context,
      fmt::format(
          "{} loss, hidden {}, batch {}, step {:g}, seed {}, on {} x {} (ranks x "
          "threads)",
          loss, options.hidden.empty() ? "none" : fmt::to_string(fmt::join(options.hidden, ",")),
          options.batch, options.optimizer.step, options.seed, context.size(), context.threads()));
  say_notes(context, mlp::Trainer::notes(options));

  log.start("mlp train", {{"hidden", options.hidden},
                          {"loss", loss},
                          {"epochs", options.epochs},
                          {"batch", options.batch},
                          {"step", options.optimizer.step},
                          {"seed", options.seed},
                          {"standardize", options.standardize.value_or(true)},
                          {"dropout", options.dropout},
                          {"precision", name_in(mlp::precision_names, options.precision)},
                          {"class_weight", name_in(class_weight_names, options.class_weight)},
                          {"validation_fraction", options.validation_fraction}});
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
                 metrics_json(report)});
      progress.show(report.epoch, metrics_text(report),
                    static_cast<double>(report.samples) / report.timing.seconds, "samples");
    });
  }();
  if (!arguments.model.empty())
    model.save(arguments.model);
  if (last.epoch == first_epoch || last.epoch != trainer.epoch()) { // no report is of this model
    last.train = trainer.evaluate();
    last.test = trainer.evaluate_test();
    last.validation = trainer.evaluate_validation();
  }
  Json metrics = metrics_json(last);
  if (const auto& tested = last.test; !last.train.rmse.empty())
    metrics.update(Json{{"test_rmse", tested ? Json(tested->rmse) : Json()},
                        {"test_r2", tested ? Json(tested->r2) : Json()}});
  finish_training(
      context, log,
      {last.epoch, options.epochs, timer.seconds(), model.checksum(), arguments.model, "epoch",
       options.patience, trainer.epoch(), claim.lacks_best_state,
       fmt::format("the lowest {} loss{}", last.validation ? "validation" : "test",
                   arguments.options.given.contains("patience") ? "" : ", within its noise"),
       trainer.assess(), trainer.shortfall()},
      metrics, metrics_text(last));
  log.check();
}

void add_network(Command command, mlp::Options& options) {
  command.add_heading("Network");
  command.add_widths("--hidden", options.hidden,
                     "Widths of the hidden layers, or 'none' [from the data]");
  command.add_enum("--activation", mlp::activation_names, options.activation, "[relu]");
  command.add_choice("--loss", {mlp::loss_names.begin(), mlp::loss_names.end()},
                     "[from the labels]",
                     [&](std::size_t choice) { options.loss = static_cast<mlp::Loss>(choice); });
  command.add_switch("--standardize,--standardise", "--no-standardize",
                     "Give all features and quantities mean 0 and deviation 1, or none [all but "
                     "indicators and rare features]",
                     [&](bool on) { options.standardize = on; });
  command.add_option("--dropout", options.dropout,
                     "The chance that training silences a hidden unit [0]");
}

void add_training(Command command, mlp::Options& options) {
  optim::Options& optimizer = options.optimizer;
  command.add_heading("Training");
  command.add_option("-e,--epochs", options.epochs,
                     "Passes over all samples [from the data, until a validation set says stop]");
  command.add_option("--batch", options.batch, "Samples in a step, over all ranks [from the data]");
  command.add_enum("--optimizer", optim::rule_names, optimizer.rule, "[adam]");
  command.add_option("--step", optimizer.step, "[from the data; sgd: 0.01]");
  command.add_option("--momentum", optimizer.momentum, "Also Adam's beta 1 [0.9]");
  command.add_option("--beta2", optimizer.beta2, "[0.999]");
  command.add_option("--weight-decay", optimizer.weight_decay, "As in PyTorch's SGD and AdamW [0]");
  command.add_enum("--schedule", optim::schedule_names, optimizer.schedule,
                   "[cosine; with --epochs: constant]");
  command.add_option("--decay-epochs", optimizer.decay_epochs,
                     "Of the step and inverse schedules [10]");
  command.add_option("--decay-factor", optimizer.decay_factor, "Of the step schedule [0.1]");
  command.add_option("--warmup-epochs", options.warmup_epochs,
                     "Raise the step evenly from 0 over so many epochs [0]");
  command.add_option("--clip-norm", options.clip_norm,
                     "Scale down a gradient whose norm is larger [0: off]");
  command.add_enum("--precision", mlp::precision_names, options.precision,
                   "Of the factors in matrix products; the weights stay float [float]");
  command.add_option("--seed", options.seed, "[1]");
  add_patience(command, options.patience, options.validation_fraction, "epochs",
               "from the data; with --epochs: off");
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
  add_supervised_options(command, arguments->data, arguments->options);
  arguments->given = command.given();
  add_checkpoint_options(command, arguments->options.checkpoint);
  add_encoding_options(command, arguments->data.reading);
  add_ring_options(command, arguments->options.ring);
}

} // namespace talus::app
