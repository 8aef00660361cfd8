#include "mlp/defaults.hpp"

#include "core/util/range.hpp"
#include "optim/update.hpp"
#include "train/earlier_run.hpp"
#include "train/supervised.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace talus::mlp {
namespace {

/// What both a checkpoint and a model pass on.
void pass_on_training(const train::EarlierRun& earlier, Options& options) {
  const Options usual;
  earlier.pass_on("batch", options.batch, usual.batch);
  earlier.pass_on("seed", options.seed, usual.seed);
  earlier.pass_on("dropout", options.dropout, usual.dropout);
  earlier.pass_on("clip_norm", options.clip_norm, usual.clip_norm);
  earlier.pass_on("warmup_epochs", options.warmup_epochs, usual.warmup_epochs);
  earlier.pass_on("class_weight", options.class_weight, usual.class_weight,
                  earlier.choice<ClassWeight>("class_weight", class_weight_names));
  earlier.pass_on("precision", options.precision, usual.precision,
                  earlier.choice<Precision>("precision", precision_names));
  optim::Options& own = options.optimizer;
  const auto rule = earlier.choice<optim::Rule>("optimizer", optim::rule_names);
  earlier.pass_on("optimizer", own.rule, usual.optimizer.rule, rule);
  if (own.rule == rule) // whose step means something else to the other
    earlier.pass_on("step", own.step, usual.optimizer.step);
  earlier.pass_on("momentum", own.momentum, usual.optimizer.momentum);
  earlier.pass_on("beta2", own.beta2, usual.optimizer.beta2);
  earlier.pass_on("epsilon", own.epsilon, usual.optimizer.epsilon);
  earlier.pass_on("weight_decay", own.weight_decay, usual.optimizer.weight_decay);
  earlier.pass_on("schedule", own.schedule, usual.optimizer.schedule,
                  earlier.choice<optim::Schedule>("schedule", optim::schedule_names));
  earlier.pass_on("decay_epochs", own.decay_epochs, usual.optimizer.decay_epochs);
  earlier.pass_on("decay_factor", own.decay_factor, usual.optimizer.decay_factor);
}

// docs/mlp.md lists these rules, and docs/performance.md the tables that they were chosen on.

std::vector<int> usual_hidden(DataShape data) {
  if (data.rows >= 10'000 && data.features >= 256)
    return {256, 128};
  if (data.rows >= 20'000)
    return {128, 128};
  return {data.rows >= 1'000 ? 128 : 64, 64};
}

int usual_batch(DataShape data) {
  const auto part = [&](std::uint64_t parts, std::uint64_t least, std::uint64_t most) {
    return static_cast<int>(std::clamp(std::bit_floor(data.rows / parts), least, most));
  };
  return std::max(part(32, 32, 128), part(2048, 1, 4096));
}

int usual_epochs(const Options& options, DataShape data) {
  if (data.rows >= 50'000)
    return data.rows >= 1'000'000 ? 10 : 20;
  return static_cast<int>(
      std::clamp<std::int64_t>(2500 / divide_up(data.rows, options.batch), 30, 100));
}

/// Adam moves each weight by about the step, so a unit with many inputs needs a small one. A step
/// that never falls must be small too, and so must one that is to keep what a model has learnt.
double usual_step(const Options& options, DataShape data) {
  if (options.optimizer.rule == optim::Rule::sgd)
    return 0.01;
  double inputs = 1.6 * static_cast<double>(data.features);
  for (const double width : options.hidden)
    inputs = std::max(inputs, width);
  double thousandths = data.rows >= 2'000 ? 10 : 5;
  if (options.optimizer.schedule == optim::Schedule::constant)
    thousandths = 3;
  return std::clamp(std::floor(1280 / inputs), 1.0, data.has_start ? 1 : thousandths) / 1000;
}

/// Steps of full size would shrink a weight that nothing holds up by e^3 over the run.
double usual_weight_decay(const Options& options, DataShape data) {
  const auto steps = static_cast<double>(options.epochs * divide_up(data.rows, options.batch));
  return std::min(0.5, 3 / (options.optimizer.step * steps));
}

} // namespace

Options resumed(Options options, const io::Metadata& checkpoint) {
  const Options usual;
  train::EarlierRun earlier(checkpoint, options.given);
  earlier.unpack("optimizer");
  // Those of a file that does not have them.
  earlier.assume("epochs", "10");
  earlier.assume("patience", "0");
  earlier.assume("validation_fraction", "0");
  std::vector<int> hidden;
  for (const std::string& width : train::split_words(earlier.word("hidden"), ','))
    hidden.push_back(train::EarlierRun::parse<int>(width).value_or(0));
  earlier.pass_on("hidden", options.hidden, usual.hidden, hidden);
  earlier.pass_on("activation", options.activation, usual.activation,
                  earlier.choice<Activation>("activation", activation_names));
  if (!options.loss)
    options.loss = earlier.choice<Loss>("loss", loss_names);
  if (!options.standardize)
    options.standardize = train::standardize_of(earlier.word("standardize"));
  earlier.pass_on("epochs", options.epochs, usual.epochs);
  earlier.pass_on("patience", options.patience, usual.patience);
  earlier.pass_on("validation_fraction", options.validation_fraction, usual.validation_fraction);
  pass_on_training(earlier, options);
  return options;
}

Options with_shape_of(const Model& start, const Options& asked) {
  const Options usual;
  Options options = start.training(asked);
  const auto require = [&](const char* name, bool agrees, const std::string& own) {
    if (!agrees)
      throw OptionError(
          fmt::format("the model of `.init_model` has {}, so leave out `.{}`", own, name));
  };
  require("hidden", asked.hidden == options.hidden || asked.hidden == usual.hidden,
          fmt::format("the hidden layers [{}]", fmt::join(options.hidden, ",")));
  require("activation",
          asked.activation == options.activation ||
              train::is_open(asked.given, "activation", asked.activation, usual.activation),
          fmt::format("the activation {}", name_in(activation_names, options.activation)));
  require("loss", !asked.loss || asked.loss == options.loss,
          fmt::format("the loss {}", name_in(loss_names, options.loss.value_or(Loss::squared))));
  const bool scales = options.standardize.value_or(true);
  require(scales ? "standardize = false" : "standardize",
          asked.standardize.value_or(scales) == scales,
          scales ? "its standardisation" : "no standardisation");
  return options;
}

Options continued(Options options, const io::Metadata& start) {
  train::EarlierRun earlier(start, options.given);
  earlier.unpack("optimizer");
  earlier.forget_chosen();
  pass_on_training(earlier, options);
  return options;
}

Options chosen_for(Options options, DataShape data, OptionNames& chosen) {
  const Options usual;
  const auto choose = [&]<class T>(const std::string& name, T& option, const T& open, T value) {
    if (!train::is_open(options.given, name, option, open))
      return;
    option = std::move(value);
    chosen.insert(name);
  };
  const bool plans = options.epochs == automatic;
  optim::Options& optimizer = options.optimizer;
  choose("hidden", options.hidden, usual.hidden, usual_hidden(data));
  choose("batch", options.batch, usual.batch, usual_batch(data));
  choose("schedule", optimizer.schedule, usual.optimizer.schedule,
         plans ? optim::Schedule::cosine : optim::Schedule::constant);
  options.given.erase("step"); // since 0 is none
  choose("step", optimizer.step, 0.0, usual_step(options, data));
  choose("epochs", options.epochs, usual.epochs, usual_epochs(options, data));
  if (plans && !data.has_start && optimizer.rule == optim::Rule::adam && !options.hidden.empty()) {
    choose("warmup_epochs", options.warmup_epochs, 0.0, 1.0);
    choose("weight_decay", optimizer.weight_decay, 0.0, usual_weight_decay(options, data));
  }
  // A smaller table needs all its rows, and could not tell when to stop.
  constexpr std::int64_t fewest_rows = 100;
  const bool may_validate =
      options.validation_fraction > 0 ||
      (data.rows >= fewest_rows && !options.given.contains("validation_fraction"));
  if (plans && may_validate)
    choose("patience", options.patience, 0, std::max(5, options.epochs / 3));
  if (options.patience > 0)
    choose("validation_fraction", options.validation_fraction, 0.0,
           train::usual_validation_fraction);
  return options;
}

io::Metadata describe(const Options& options) {
  io::Metadata words{{"batch", fmt::to_string(options.batch)},
                     {"optimizer", optim::describe(options.optimizer)},
                     {"standardize", train::standardize_word(options.standardize)},
                     {"seed", fmt::to_string(options.seed)}};
  // The rest appear only if they are used, since a checkpoint must have the same ones.
  for (const auto& [name, value] : {std::pair{"dropout", options.dropout},
                                    {"clip_norm", options.clip_norm},
                                    {"warmup_epochs", options.warmup_epochs},
                                    {"validation_fraction", options.validation_fraction}})
    if (value > 0)
      words[name] = fmt::to_string(value);
  if (options.class_weight != ClassWeight::none)
    words["class_weight"] = name_in(class_weight_names, options.class_weight);
  if (options.precision != Precision::float32)
    words["precision"] = name_in(precision_names, options.precision);
  return words;
}

double cautious_loss(const Options& options, int epoch, double validation_loss,
                     std::int64_t validation_rows, double training_loss) {
  // Only luck makes new rows easier than those of training, unless dropout has made those harder.
  const double loss =
      options.dropout > 0 ? validation_loss : std::max(validation_loss, training_loss);
  const double ahead = 1 - epoch / std::max(1.0, static_cast<double>(options.epochs));
  return loss * (1 + ahead / std::sqrt(static_cast<double>(validation_rows)));
}

} // namespace talus::mlp
