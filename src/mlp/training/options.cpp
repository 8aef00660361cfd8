#include "mlp/training/defaults.hpp"
#include "mlp/training/named_columns.hpp"
#include "train/stored_options.hpp"

namespace talus::mlp {

void add_options(OptionTable& table, Options& o) {
  table.record_in(o.given);
  table.section("Network");
  table.add("hidden", &o.hidden, "Widths of the hidden layers, or 'none' [from the data]")
      .within(1);
  table.add("activation", &o.activation, activation_names,
            "Of the hidden layers [relu; silu for surrogates]");
  table
      .add("residual", &o.residual,
           "Add each hidden layer's result to its input, if that is as wide")
      .as(Option::Kind::flag);
  table.add("loss", &o.loss, loss_names,
            "squared is for quantities, and binary for yes and no [from the labels]");
  table
      .add("standardize", &o.standardize,
           "Give all features and quantities mean 0 and deviation 1, or none [all but indicators "
           "and rare features]")
      .as(Option::Kind::flag)
      .also("--standardise");
  table
      .add("log_scale", &o.log_scale,
           "Columns to learn in their logarithms, or 'none' [those that span several decades]")
      .in(Scope::identity);
  table
      .add("derivative", &o.derivative,
           "COLUMN=OUTPUT/INPUT: also learn the derivative that this column holds")
      .in(Scope::identity);
  table.add("classes", &o.classes, {}).in(Scope::run).only_for(Audience::none);
  table.add("dropout", &o.dropout, "The chance that training silences a hidden unit")
      .within(0, 0.99);

  optim::Options& optimizer = o.optimizer;
  table.section("Training");
  table
      .add("epochs", &o.epochs,
           "Passes over all samples [from the data, until a validation set says stop]")
      .also("-e")
      .in(Scope::resumed);
  table.add("batch", &o.batch, "Samples in a step, over all ranks [from the data]").within(1);
  table.add("optimizer", &optimizer.rule, optim::rule_names, "As PyTorch's SGD or AdamW");
  table.add("step", &optimizer.step, "Step size [from the data; sgd: 0.01]");
  table.add("momentum", &optimizer.momentum, "Also Adam's beta 1").within(0, 0.999999);
  table.add("beta2", &optimizer.beta2, "Adam's").within(0, 0.999999);
  table.add("epsilon", &optimizer.epsilon, "Adam's").positive();
  table.add("weight_decay", &optimizer.weight_decay,
            "As in PyTorch [from the data; with `.epochs`: 0]");
  table.add("schedule", &optimizer.schedule, optim::schedule_names,
            "How the step falls [cosine; with `.epochs`: constant]");
  table.add("decay_epochs", &optimizer.decay_epochs, "Of the step and inverse schedules").within(1);
  table.add("decay_factor", &optimizer.decay_factor, "Of the step schedule").positive();
  table.add("warmup_epochs", &o.warmup_epochs,
            "Raise the step evenly from 0 over so many epochs [1; with `.epochs`: 0]");
  table.add("clip_norm", &o.clip_norm, "Scale down a gradient whose norm is larger [0: off]");
  table.add("precision", &o.precision, precision_names,
            "Of the factors in matrix products; the weights stay float");
  table.add("class_weight", &o.class_weight, class_weight_names,
            "balanced lets every class count the same");
  table.add("seed", &o.seed, "Decides all that is random in training");
  train::add_stopping_options(table, o, "epochs", "from the data; with `.epochs`: off");
  table.add("overlap", &o.overlap, "Reduce during the backward pass [1]")
      .in(Scope::run)
      .only_for(Audience::program);
  train::add_checkpoint_options(table, o.checkpoint);
  add_options(table, o.ring);
}

void check(const Context& context, const Options& options) {
  train::check_options(communicator_of(context), options);
  if (options.dropout > 0 && options.hidden.empty())
    throw OptionError("`.dropout` acts on hidden layers, and there are none; see `.hidden`");
  if (!derivative_columns(options).empty() && options.dropout > 0)
    throw OptionError("`.derivative` needs a network that is not random, so leave out `.dropout`");
  if (options.residual && options.hidden != Options().hidden &&
      std::ranges::adjacent_find(options.hidden) == options.hidden.end())
    throw OptionError("`.residual` needs hidden layers of equal width side by side; see `.hidden`");
  if (options.class_weight != ClassWeight::none && options.loss == Loss::squared)
    throw OptionError(
        "`.class_weight` needs classes, and the squared loss is for quantities; see `.loss`");
}

void check(const Context& context, const Options& options, const Model& start) {
  check(context, options);
  check(context, with_shape_of(start, options));
  require_same_logarithms(options, data_of(start).schema);
}

} // namespace talus::mlp
