// Fills in the options that the user has left open.
#include <talus/mf/trainer.hpp>

#include "data/schema/names.hpp"
#include "io/text/fields.hpp"
#include "mf/model/model_data.hpp"
#include "train/checkpoint_file.hpp"
#include "train/earlier_run.hpp"

#include <fmt/format.h>

namespace talus::mf {
namespace {

bool has_open_preset(const Options& options) {
  return train::is_open(options.given, "preset", options.method, Options().method);
}

Options preset_of(Method method) {
  return std::array{Options(), adapm_options(), bpr_options(), als_options()}.at(
      static_cast<std::size_t>(method));
}

/// Gives the open options the defaults of another method.
void take_preset(Method method, Options& options) {
  const Options usual;
  const Options preset = preset_of(method);
  const auto take = [&](const char* name, auto member) {
    if (train::is_open(options.given, name, options.*member, usual.*member))
      options.*member = preset.*member;
  };
  take("rank", &Options::rank);
  take("epochs", &Options::epochs);
  take("step", &Options::step);
  take("lambda", &Options::lambda);
  take("seed", &Options::seed);
  take("precision", &Options::precision);
  take("algorithm", &Options::algorithm);
  take("compute_loss", &Options::exact_loss);
  take(options.given.contains("compute_loss") ? "compute_loss" : "bold_driver",
       &Options::bold_driver);
  options.method = method;
  options.given.insert("preset");
}

/// What both a checkpoint and a model pass on.
void pass_on_training(const train::EarlierRun& earlier, Options& options) {
  const auto method = earlier.choice<Method>("method", method_names);
  if (method && has_open_preset(options))
    take_preset(*method, options);
  if (method != options.method) // which is refused in due course
    return;
  const Options usual = preset_of(options.method);
  earlier.pass_on("rank", options.rank, usual.rank);
  earlier.pass_on("step", options.step, usual.step);
  earlier.pass_on("lambda", options.lambda, usual.lambda);
  earlier.pass_on("confidence", options.confidence, usual.confidence);
  earlier.pass_on("seed", options.seed, usual.seed);
  earlier.pass_on("nonnegative", options.nonnegative, usual.nonnegative);
  earlier.pass_on("precision", options.precision, usual.precision,
                  earlier.choice<Precision>("precision", precision_names));
  earlier.pass_on("algorithm", options.algorithm, usual.algorithm,
                  earlier.choice<Algorithm>("algorithm", algorithm_names));
  earlier.pass_on("history", options.history, usual.history, earlier.word(history_key) != "none");
}

/// What only a run that goes on where another stopped must share with it.
void pass_on_course(const train::EarlierRun& earlier, Options& options) {
  const Options usual = preset_of(options.method);
  const auto flag = [&](const char* name) {
    return train::EarlierRun::parse<bool>(earlier.word(name));
  };
  earlier.pass_on("epochs", options.epochs, usual.epochs);
  earlier.pass_on("patience", options.patience, usual.patience);
  earlier.pass_on("ndcg_top", options.ndcg_top, usual.ndcg_top);
  earlier.pass_on("validation_fraction", options.validation_fraction, usual.validation_fraction);
  earlier.pass_on("early_stop", options.early_stop, usual.early_stop);
  earlier.pass_on("wor_blocks", options.shuffle_blocks, usual.shuffle_blocks,
                  flag("shuffle_blocks"));
  earlier.pass_on("wor_points", options.shuffle_entries, usual.shuffle_entries,
                  flag("shuffle_entries"));
  earlier.pass_on("sync_push", options.synchronous, usual.synchronous, flag("synchronous"));
  earlier.pass_on("init_parameters", options.start, usual.start,
                  earlier.choice<Start>("start", std::array{"random", "zeros"}));
  const std::vector<std::string> factors = train::split_words(earlier.word("bold_driver"), ' ');
  earlier.pass_on("bold_driver", options.bold_driver, usual.bold_driver, factors.size() == 2);
  if (factors.size() != 2)
    return;
  earlier.pass_on("increase_step_factor", options.increase_step_factor, usual.increase_step_factor,
                  train::EarlierRun::parse<double>(factors[0]));
  earlier.pass_on("decrease_step_factor", options.decrease_step_factor, usual.decrease_step_factor,
                  train::EarlierRun::parse<double>(factors[1]));
}

/// Why the entries say what users chose, and not how they liked it. Empty if they are ratings.
std::string feedback_in(const RatingsSummary& data) {
  if (!data.has_values)
    return "the entries are pairs without ratings";
  if (data.minimum == 1 && data.maximum == 1)
    return "every value is 1";
  const std::string name = data.headings.size() > 2 ? data.headings[2] : "";
  // A weight may be anything, but no scale of ratings has such a tail.
  const bool has_tail = data.minimum >= 1 && data.deviation > data.mean;
  return data::names_a_count(name) || (io::fold_case(name) == "weight" && has_tail)
             ? fmt::format("the values in {} are counts", io::shown(name))
             : "";
}

} // namespace

Options inherit_options(const Context& context, Options options, const Model* start) {
  if (const auto words =
          train::resumed_options(communicator_of(context), options.checkpoint, "mf")) {
    train::EarlierRun earlier(*words, options.given);
    earlier.assume("validation_fraction", "0");
    pass_on_training(earlier, options);
    pass_on_course(earlier, options);
  } else if (start != nullptr) {
    train::EarlierRun earlier(data_of(*start).metadata, options.given);
    earlier.forget_chosen();
    pass_on_training(earlier, options);
  }
  return options;
}

Options choose_preset(Options options, const RatingsSummary& data,
                      std::vector<std::string>& notes) {
  if (!has_open_preset(options))
    return options;
  // With these, the user has asked for a factorization of the values.
  const bool fits_values =
      options.nonnegative ||
      (options.algorithm != Algorithm::als &&
       !train::is_open(options.given, "algorithm", options.algorithm, Options().algorithm));
  if (const std::string cause = feedback_in(data); !cause.empty() && !fits_values) {
    take_preset(Method::als, options);
    notes.push_back(
        fmt::format("{}, so the model is for lists, as under `.method = als`{}", cause,
                    data.has_values ? "; `.method = ratings` predicts the values" : ""));
  }
  options.given.insert("preset");
  return options;
}

int usual_epochs(const Options& options, const RatingsSummary& data, const Model* start) {
  constexpr double updates_of_an_id = 2000;
  if (options.method != Method::bpr || options.given.contains("epochs"))
    return options.epochs;
  std::int64_t ids = data.rows + data.columns;
  std::int64_t entries = data.entries;
  if (start != nullptr && start->has_history() &&
      options.history) { // it trains on those entries too
    const ModelData& old = data_of(*start);
    ids = std::max<std::int64_t>(ids, old.ids.rows.count() + old.ids.columns.count());
    entries = std::max(entries, communicator_of(old.context).sum(std::ssize(old.history->columns)));
  }
  return static_cast<int>(
      std::clamp(updates_of_an_id * static_cast<double>(ids) / static_cast<double>(2 * entries + 1),
                 30.0, 300.0));
}

ReadOptions reading_for(const Options& options, ReadOptions reading) {
  reading.require_values = !is_implicit(options.method);
  reading.allows_feedback = has_open_preset(options);
  return reading;
}

} // namespace talus::mf
