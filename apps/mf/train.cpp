#include "mf/train.hpp"

#include "cli/checkpoints.hpp"
#include "cli/event_log.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "mf/ranking.hpp"

#include <talus/mf/export.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

/// Turns --dataset into paths.
void resolve_dataset(const Context& context, MfTrainArguments& arguments) {
  std::string& prefix = arguments.dataset;
  if (prefix.empty()) {
    if (arguments.train.empty())
      throw OptionError("--train is required (see `talus mf train --help`)");
    if (arguments.read_start_factors)
      throw OptionError("--init-parameters 1 reads W.mma and H.mma, so it needs --dataset");
    return;
  }
  if (!prefix.ends_with('/') && file_exists(context, prefix + "/.") &&
      !file_exists(context, prefix + "train.mmc"))
    prefix += '/';
  if (arguments.test.empty() && !arguments.split && file_exists(context, prefix + "test.mmc"))
    arguments.test = prefix + "test.mmc";
  if (arguments.train.empty())
    arguments.train = prefix + "train.mmc";
}

TrainingFiles files_of(const Context& context, const MfTrainArguments& arguments) {
  TrainingFiles files{
      {arguments.train, arguments.test, arguments.start_model}, arguments.model, arguments.log};
  std::ranges::copy(arguments.reading.more_paths, std::back_inserter(files.inputs));
  std::vector<std::string> saved = model_files(context, arguments.model, arguments.options.history);
  files.other_outputs.assign(saved.begin() + 1, saved.end());
  for (const char* name : {"W.mma", "H.mma"}) {
    if (arguments.read_start_factors)
      files.inputs.push_back(arguments.dataset + name);
    if (!arguments.start_factors_output.empty())
      files.other_outputs.push_back(arguments.start_factors_output + name);
  }
  return files;
}

void require_size(const std::string& path, const char* flag, std::int64_t expected,
                  std::int64_t found) {
  if (expected != 0 && expected != found)
    throw Error(fmt::format("{}: {} is {}, but the file has {}", path, flag, expected, found));
}

Json to_json(const mf::Metrics& metrics) {
  Json json{{"train_loss", metrics.train_loss},
            {"train_rmse", app::to_json(metrics.train_rmse)},
            {"test_loss", app::to_json(metrics.test_loss)},
            {"test_rmse", app::to_json(metrics.test_rmse)}};
  if (metrics.test_ndcg)
    json["test_ndcg"] = *metrics.test_ndcg;
  if (metrics.validation_loss)
    json["validation_loss"] = *metrics.validation_loss;
  if (metrics.validation_ndcg)
    json["validation_ndcg"] = *metrics.validation_ndcg;
  return json;
}

Json to_json(const std::optional<store::Statistics>& traffic) {
  if (!traffic)
    return Json::object();
  return {{"local_accesses", traffic->local_accesses},
          {"remote_accesses", traffic->remote_accesses},
          {"relocations", traffic->relocations},
          {"replicas", traffic->replicas},
          {"bytes", traffic->bytes}};
}

std::string to_text(const mf::Metrics& metrics) {
  std::string loss = fmt::format("train loss {:#.6g}", metrics.train_loss);
  if (metrics.validation_ndcg)
    loss = fmt::format("validation NDCG {:.4f}  {}", *metrics.validation_ndcg, loss);
  else if (metrics.validation_loss)
    loss = fmt::format("validation loss {:#.5g}  {}", *metrics.validation_loss, loss);
  if (metrics.test_ndcg)
    return fmt::format("test NDCG {:.4f}  {}", *metrics.test_ndcg, loss);
  if (metrics.test_rmse)
    return fmt::format("test RMSE {:#.5g}  {}", *metrics.test_rmse, loss);
  return metrics.test_loss ? fmt::format("test loss {:#.5g}  {}", *metrics.test_loss, loss) : loss;
}

void announce(const Context& context, const RatingsSummary& data, const mf::Trainer& trainer,
              double read_seconds, EventLog& log) {
  const mf::Options& options = trainer.options();
  const char* precision = name_in(mf::precision_names, options.precision);
  if (trainer.unseen_test_entries() > 0)
    say(context, fmt::format("{} test entries have a row or a column that training lacks",
                             trainer.unseen_test_entries()));
  const char* algorithm = name_in(mf::algorithm_names, options.algorithm);
  const bool dsgd = options.algorithm == mf::Algorithm::dsgd;
  const bool als = options.algorithm == mf::Algorithm::als;
  if ((dsgd || als) && (options.windows > 0 || options.early_stop > 0))
    say(context, "note: --windows and --early-stop are for --algorithm columnwise and plain_sgd");
  std::string layout =
      fmt::format("{} in {} window{}", algorithm, options.windows, options.windows == 1 ? "" : "s");
  if (dsgd)
    layout = fmt::format("grid {}", options.grid);
  if (als)
    layout = options.confidence > 0 ? fmt::format("als with confidence {:.3g}", options.confidence)
                                    : "als";
  say(context, fmt::format("rank {}, {}, seed {}, {}, on {} x {} (ranks x threads)", options.rank,
                           precision, options.seed, layout, context.size(), context.threads()));
  log.start("mf train", {{"rows", data.rows},
                         {"columns", data.columns},
                         {"entries", data.entries},
                         {"read_seconds", read_seconds},
                         {"algorithm", algorithm},
                         {"windows", dsgd || als ? Json() : Json(options.windows)},
                         {"method", name_in(mf::method_names, options.method)},
                         {"precision", precision},
                         {"rank", options.rank},
                         {"epochs", options.epochs},
                         {"step", options.step},
                         {"lambda", options.lambda},
                         {"confidence", options.confidence > 0 ? Json(options.confidence) : Json()},
                         {"grid", options.grid},
                         {"seed", options.seed}});
}

mf::Model train_and_report(const Context& context, mf::Trainer& trainer, EventLog& log,
                           mf::EpochReport& last) {
  Progress progress(context.rank() == 0, trainer.options().epochs);
  return mf::train(trainer, [&](const mf::EpochReport& report) {
    last = report;
    log.write("epoch",
              {{{"epoch", report.epoch}, {"updates", report.updates}, {"step", report.step}},
               app::to_json(report.timing),
               to_json(report.metrics),
               to_json(report.traffic)});
    progress.show(report.epoch, to_text(report.metrics),
                  static_cast<double>(report.updates) / report.timing.seconds, "updates");
  });
}

void warn_of_doubts(const Context& context, const MfTrainArguments& arguments,
                    const RatingsSummary& data, std::int64_t held_out) {
  if (data.rows >= 20 && data.rows == data.entries + held_out)
    say(context, "warning: every user has just one entry, so that column may be a counter or a "
                 "time; see --columns");
  if (held_out > 0 && !arguments.start_model.empty())
    say(context, "warning: if the model of --init-model was trained on entries that are now held "
                 "out, the test results are too good");
}

void choose_stopping(MfTrainArguments& arguments, int top) {
  const bool als = arguments.options.method == mf::Method::als;
  if (als && arguments.stops_on_ndcg == false)
    throw OptionError("--preset als has no test loss; use --stop-on ndcg");
  const bool is_open = !arguments.options.given.contains("ndcg_top");
  if (arguments.stops_on_ndcg.value_or(is_open && als && arguments.options.patience > 0))
    arguments.options.ndcg_top = top > 0 ? top : 10;
}

void report_history(const Context& context, const mf::Model& model, const std::string& path) {
  if (model.has_history())
    say(context, fmt::format("saved {}, which has the users' entries", path));
  else if (file_exists(context, path))
    say(context, fmt::format("note: {} is left as it was, and is not this model's", path));
}

std::string merit_of(const mf::Options& options) {
  const char* set = options.validation_fraction > 0 ? "validation" : "test";
  return options.ndcg_top > 0 ? fmt::format("the highest {} NDCG", set)
                              : fmt::format("the lowest {} loss", set);
}

} // namespace

std::vector<std::string> model_files(const Context& context, const std::string& path,
                                     bool history) {
  if (path.empty() || !history)
    return {path};
  mf::check_history_path(context, path);
  return {path, mf::history_path(context, path)};
}

void choose_for_data(const Context& context, const RatingsSummary& data, mf::Options& options,
                     const mf::Model* start) {
  std::vector<std::string> notes;
  options = mf::choose_preset(options, data, notes);
  options.epochs = mf::usual_epochs(options, data, start);
  say_notes(context, notes);
}

void run_mf_train(const Context& context, MfTrainArguments arguments) {
  const Stopwatch timer;
  mf::Options& options = arguments.options;
  options.given = names_of(*arguments.given);
  context.agree([&] { mf::validate(options); });
  resolve_dataset(context, arguments);
  const Resumption claim =
      claim_run_files(context, files_of(context, arguments), options.checkpoint, options.patience);
  const bool tests = arguments.split || !arguments.test.empty();
  if (arguments.top > 0 && !tests)
    throw OptionError("--top needs a test set; give --test or --test-fraction");
  std::optional<mf::Model> start;
  if (!arguments.start_model.empty()) {
    start = mf::Model::load(context, arguments.start_model);
    arguments.reading = start->reading(arguments.reading);
  }
  options = mf::inherit_options(context, options, start ? &*start : nullptr);

  const Stopwatch reading;
  Ratings ratings =
      read_and_describe(context, arguments.train, mf::reading_for(options, arguments.reading));
  const double read_seconds = reading.seconds();
  std::optional<Ratings> test;
  if (arguments.split) {
    test = hold_out(context, ratings, *arguments.split);
    say(context, fmt::format("{} of them are held out", test->summary().entries));
  }
  const RatingsSummary data = ratings.summary();
  choose_for_data(context, data, options, start ? &*start : nullptr);
  const int top = arguments.top.value_or(mf::is_implicit(options.method) && tests ? 10 : 0);
  choose_stopping(arguments, top);
  if (tests && !test) {
    arguments.reading.more_paths.clear();
    arguments.reading.trained_on = data.headings;
    test = read_and_describe(context, arguments.test, mf::reading_for(options, arguments.reading));
  }
  require_size(arguments.train, "--num-rows", arguments.expected_rows, data.rows);
  require_size(arguments.train, "--num-cols", arguments.expected_columns, data.columns);
  warn_of_doubts(context, arguments, data, arguments.split && test ? test->summary().entries : 0);
  const std::int64_t test_entries = test ? test->summary().entries : 0;
  std::optional<Ratings> listed; // the test set, for --top
  std::optional<Ratings> seen;   // where no history knows them
  if (top > 0 && test)
    listed = test->copy(context);
  if (listed && !options.history)
    seen = ratings.copy(context);

  // Only now, so that bad input leaves an old log whole.
  EventLog log(context, arguments.log, claim.resumes);
  options.checkpoint.on_written = [&](int done, bool suspends) {
    log_checkpoint(log, "epoch", done, suspends);
  };
  options.exact_ends = !arguments.log.empty();
  options.keep_entries = false;
  mf::Trainer trainer =
      start ? mf::Trainer(context, std::move(ratings), options, std::move(test), *start)
            : mf::Trainer(context, std::move(ratings), options, std::move(test));
  start.reset();
  if (!claim.resumes && arguments.read_start_factors)
    mf::read_adapm_factors(context, arguments.dataset, trainer);
  if (!claim.resumes && !arguments.start_factors_output.empty())
    mf::write_adapm_factors(trainer.model(), arguments.start_factors_output);
  say_notes(context, trainer.decisions());
  for (const std::string& warning : trainer.warnings())
    say(context, "warning: " + warning);
  warn_of_unknown_ids(context, arguments.test, trainer.unseen_test_entries(), test_entries);
  announce(context, data, trainer, read_seconds, log);
  const bool exact = trainer.options().exact_ends;
  const double start_loss = exact ? trainer.evaluate().train_loss : INFINITY;
  mf::EpochReport last;
  last.epoch = trainer.epoch();
  const mf::Model model = train_and_report(context, trainer, log, last);
  const mf::Metrics metrics = exact ? trainer.evaluate() : last.metrics;
  if (!claim.resumes && arguments.start_model.empty() &&
      (metrics.train_loss > start_loss || (!exact && metrics.train_rmse > 1.1 * data.deviation)))
    say(context, "warning: the loss is higher than before training; try a smaller --step");
  if (!arguments.model.empty())
    model.save(arguments.model);

  Json facts = to_json(metrics);
  facts["grid"] = trainer.options().grid;
  if (listed)
    facts.update(report_ranking(context, model, top, *listed, seen ? &*seen : nullptr));
  finish_training(context, log,
                  {last.epoch, options.epochs, timer.seconds(), model.checksum(), arguments.model,
                   "epoch", options.patience, trainer.epoch(), claim.lacks_best_state,
                   merit_of(trainer.options()), std::nullopt, trainer.shortfall()},
                  facts, to_text(metrics));
  if (!arguments.model.empty())
    report_history(context, model, mf::history_path(context, arguments.model));
  log.check();
}

} // namespace talus::app
