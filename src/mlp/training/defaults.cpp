#include "mlp/training/defaults.hpp"

#include "core/util/range.hpp"
#include "train/stored_options.hpp"
#include "train/supervised.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace talus::mlp {
namespace {

// docs/mlp.md lists these rules, and docs/quality.md the tables that they were chosen on.

/// A smaller table needs all its rows, and could not tell when to stop.
constexpr std::int64_t fewest_rows = 100;

std::vector<int> usual_hidden(const Options& options, DataShape data) {
  if (options.residual)
    return std::vector(4, data.rows >= 20'000 ? 128 : 64);
  if (data.rows >= 10'000 && data.features >= 256)
    return {256, 128};
  if (data.is_surrogate)
    return std::vector(3, data.rows >= 200'000 ? 128 : 64);
  if (data.rows >= 20'000)
    return {128, 128};
  return {data.rows >= 1'000 ? 128 : 64, 64};
}

int usual_batch(DataShape data) {
  const auto part = [&](std::uint64_t parts, std::uint64_t least, std::uint64_t most) {
    return static_cast<int>(std::clamp(std::bit_floor(data.rows / parts), least, most));
  };
  return std::max(part(32, data.is_surrogate ? 64 : 32, 128), part(2048, 1, 4096));
}

int usual_epochs(const Options& options, DataShape data) {
  const std::int64_t steps = divide_up(data.rows, options.batch);
  std::int64_t epochs = std::clamp<std::int64_t>(2500 / steps, 30, 100);
  if (data.rows >= 50'000)
    epochs = data.rows >= 1'000'000 ? 10 : 20;
  // A formula has no noise to stop at, and a hundredth of twelve decades is still a third off.
  if (data.is_surrogate && data.rows >= fewest_rows)
    epochs = std::clamp<std::int64_t>(20'000 / steps, epochs, 2000);
  return static_cast<int>(epochs);
}

/// Adam moves each weight by about the step, so a unit with many inputs needs a small one. A step
/// that never falls must be small too, and so must one that is to keep what a model has learnt.
double usual_step(const Options& options, DataShape data) {
  if (options.optimizer.rule == optim::Rule::sgd)
    return 0.01;
  double inputs = 1.6 * static_cast<double>(data.features);
  for (const double width : options.hidden)
    inputs = std::max(inputs, width);
  double thousandths = data.rows >= 2'000 || data.is_surrogate ? 10 : 5;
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

io::Metadata upgrade(io::Metadata words) {
  if (train::unpack(words, "optimizer").size() > 1) // a file that may lack these
    words.insert({{"epochs", "10"}, {"patience", "0"}, {"validation_fraction", "0"}});
  words.emplace("log_scale", "none"); // in a file from before there were logarithms
  if (words.contains("standardize") && words["standardize"] == "measurements")
    words["standardize"] = Option::unset;
  return words;
}

Options inherit(const Options& options, io::Metadata words, Scope scope) {
  const optim::Rule rule = train::inherit(options, words, scope).optimizer.rule;
  if (words.contains("optimizer") && words["optimizer"] != name_in(optim::rule_names, rule))
    words.erase("step"); // which means something else to the other rule
  return train::inherit(options, words, scope);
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
          asked.activation == options.activation || options.hidden.empty() ||
              train::is_open(asked.given, "activation", asked.activation, usual.activation),
          fmt::format("the activation {}", name_in(activation_names, options.activation)));
  require("residual", !asked.residual || options.residual, "no such sums");
  require("loss", !asked.loss || asked.loss == options.loss,
          fmt::format("the loss {}", name_in(loss_names, options.loss.value_or(Loss::squared))));
  const bool scales = options.standardize.value_or(true);
  require(scales ? "standardize = false" : "standardize",
          asked.standardize.value_or(scales) == scales,
          scales ? "its standardisation" : "no standardisation");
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
  choose("hidden", options.hidden, usual.hidden, usual_hidden(options, data));
  if (data.is_surrogate && !data.has_start)
    choose("activation", options.activation, usual.activation, Activation::silu);
  choose("batch", options.batch, usual.batch, usual_batch(data));
  choose("schedule", optimizer.schedule, usual.optimizer.schedule,
         plans ? optim::Schedule::cosine : optim::Schedule::constant);
  options.given.erase("step"); // since 0 is none
  choose("step", optimizer.step, 0.0, usual_step(options, data));
  choose("epochs", options.epochs, usual.epochs, usual_epochs(options, data));
  if (plans && !data.has_start && optimizer.rule == optim::Rule::adam && !options.hidden.empty()) {
    choose("warmup_epochs", options.warmup_epochs, 0.0, 1.0);
    choose("weight_decay", optimizer.weight_decay, 0.0,
           data.is_surrogate ? 0 : usual_weight_decay(options, data));
  }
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

Options planned_anew(Options options, const OptionNames& chosen, DataShape data) {
  if (chosen.contains("epochs") || options.epochs == 0)
    options.epochs = usual_epochs(options, data);
  // A chosen weight decay marks a new network, which has no start to stay close to.
  if (chosen.contains("weight_decay") && chosen.contains("step"))
    options.optimizer.step = usual_step(options, data);
  if (chosen.contains("weight_decay") && !data.is_surrogate)
    options.optimizer.weight_decay = usual_weight_decay(options, data);
  return options;
}

// Large steps undo some of what the last round had gained, so a few rows that bring nothing new
// must get small ones.
double usual_round_share(std::int64_t fresh, std::int64_t kept, double before, double after) {
  const double by_rows = 3 * static_cast<double>(fresh) / static_cast<double>(kept);
  return std::min(1.0, std::max(by_rows, after > before ? 1 - before / after : 0));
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
