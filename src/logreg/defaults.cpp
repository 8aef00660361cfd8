#include "logreg/defaults.hpp"

#include "train/earlier_run.hpp"

#include <fmt/format.h>

namespace talus::logreg {
namespace {

/// What both a checkpoint and a model pass on.
void pass_on_objective(train::EarlierRun& earlier, Options& options) {
  const Options usual;
  const std::vector<std::string> stepping = train::split_words(earlier.word("step"), ' ');
  earlier.assume("schedule", stepping.size() > 1 ? stepping[1] : "");
  earlier.unpack("step");
  earlier.forget_chosen();
  earlier.pass_on("optimizer", options.optimizer, usual.optimizer,
                  earlier.choice<Optimizer>("optimizer", optimizer_names));
  if (!options.lambda)
    options.lambda = train::EarlierRun::parse<double>(earlier.word("lambda"));
  earlier.pass_on("l1", options.l1, usual.l1);
  earlier.pass_on("intercept", options.intercept, usual.intercept,
                  train::EarlierRun::parse<bool>(earlier.word("fits_intercept")));
  if (!options.standardize && !earlier.word("fits_intercept").empty())
    options.standardize = train::standardize_of(earlier.word("standardize"));
  earlier.pass_on("class_weight", options.class_weight, usual.class_weight,
                  earlier.choice<ClassWeight>("class_weight", class_weight_names));
  earlier.pass_on("tolerance", options.tolerance, usual.tolerance);
  if (options.optimizer == Optimizer::lbfgs)
    return;
  earlier.pass_on("step", options.step, usual.step);
  earlier.pass_on("schedule", options.schedule, usual.schedule,
                  earlier.choice<optim::Schedule>("schedule", optim::schedule_names));
  earlier.pass_on("decay_iterations", options.decay_iterations, usual.decay_iterations);
  earlier.pass_on("decay_factor", options.decay_factor, usual.decay_factor);
}

} // namespace

io::Metadata describe(const Options& options) {
  io::Metadata metadata{{"optimizer", name_in(optimizer_names, options.optimizer)},
                        {"lambda", options.lambda ? fmt::to_string(*options.lambda) : "default"},
                        {"fits_intercept", fmt::to_string(options.intercept)}};
  if (options.optimizer == Optimizer::lbfgs)
    metadata["tolerance"] = fmt::to_string(options.tolerance);
  else
    metadata["step"] = fmt::format("{} {} decay_iterations={} decay_factor={}", options.step,
                                   name_in(optim::schedule_names, options.schedule),
                                   options.decay_iterations, options.decay_factor);
  // These appear only if they are used, since a checkpoint must have the same ones.
  if (options.l1 > 0)
    metadata["l1"] = fmt::to_string(options.l1);
  if (options.standardize != false)
    metadata["standardize"] = train::standardize_word(options.standardize);
  if (options.class_weight != ClassWeight::none)
    metadata["class_weight"] = name_in(class_weight_names, options.class_weight);
  if (options.validation_fraction > 0)
    metadata["validation"] =
        fmt::format("{} seed={}", options.validation_fraction, options.code.seed);
  return metadata;
}

Options resumed(Options options, const io::Metadata& checkpoint) {
  const Options usual;
  io::Metadata words = checkpoint;
  words.erase(train::chosen_key);
  train::EarlierRun earlier(std::move(words), options.given);
  earlier.assume("validation", "0");
  earlier.unpack("validation");
  pass_on_objective(earlier, options);
  if (!options.iterations)
    options.iterations = train::EarlierRun::parse<int>(earlier.word("iterations"));
  earlier.pass_on("patience", options.patience, usual.patience);
  earlier.pass_on("validation_fraction", options.validation_fraction, usual.validation_fraction,
                  train::EarlierRun::parse<double>(earlier.word("validation")));
  earlier.pass_on("seed", options.code.seed, usual.code.seed);
  return options;
}

Options continued(Options options, const io::Metadata& start) {
  train::EarlierRun earlier(start, options.given);
  pass_on_objective(earlier, options);
  return options;
}

} // namespace talus::logreg
