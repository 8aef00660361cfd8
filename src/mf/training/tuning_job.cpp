#include <talus/mf/job.hpp>

#include "core/util/timer.hpp"
#include "mf/training/defaults.hpp"
#include "train/run/event_log.hpp"

#include <talus/io/files.hpp>

#include <fmt/format.h>

namespace talus::mf {
namespace {

using train::Json;

/// The options that a search varies.
Json varied_json(const Options& options) {
  Json json{{"rank", options.rank}, {"lambda", options.lambda}};
  if (options.algorithm != Algorithm::als)
    json["step"] = options.step;
  if (options.method == Method::als)
    json["confidence"] = options.confidence;
  return json;
}

Json trial_json(const Trial& trial) {
  const Metrics& metrics = trial.metrics;
  return {{"options", varied_json(trial.options)},
          {"epochs", trial.epochs},
          {"test_loss", train::to_json(metrics.test_loss)},
          {"test_rmse", train::to_json(metrics.test_rmse)},
          {"ndcg", train::to_json(metrics.test_ndcg)}};
}

std::string trial_text(const Trial& trial) {
  if (trial.epochs == 0)
    return "diverged";
  return (trial.metrics.test_ndcg
              ? fmt::format("NDCG {:.4f}", *trial.metrics.test_ndcg)
              : fmt::format("RMSE {:#.5g}", trial.metrics.test_rmse.value_or(0))) +
         (trial.epochs < trial.options.epochs
              ? fmt::format(", dropped after epoch {}", trial.epochs)
              : "");
}

} // namespace

std::string varied_text(const Options& options) {
  std::string text;
  const Json varied = varied_json(options);
  for (const auto& item : varied.items())
    text += fmt::format("{}`.{} = {}`", text.empty() ? "" : " ", item.key(), item.value().dump());
  return text;
}

void tune(const Context& context, Job job, Search search, const Observer& observer,
          const std::function<void(const Trial&, const RatingsSummary&)>& on_best) {
  const Timer timer;
  Options& options = job.options;
  check(context, options);
  check_files(context, job.inputs.paths(), model_files(context, job.model, options.history),
              job.log);
  search.split = job.inputs.split.empty() ? search.split : job.inputs.split;
  search.top = job.top.value_or(search.top);
  search.varies_rank = search.varies_rank && !options.given.contains("rank");
  search.varies_lambda = search.varies_lambda && !options.given.contains("lambda");
  search.varies_step = search.varies_step && !options.given.contains("step");
  search.varies_confidence = search.varies_confidence && !options.given.contains("confidence");
  job.inputs.reading.with_times = search.split.rule != SplitRule::random;
  Ratings ratings =
      read_input(context, job.inputs.train, reading_for(options, job.inputs.reading), observer);
  std::vector<std::string> notes;
  options = choose_preset(options, ratings.summary(), notes);
  options.epochs = usual_epochs(options, ratings.summary());
  observer.note_each(notes);

  train::EventLog log(context, job.log);
  log.start("mf tune",
            {{"trials", search.trials}, {"folds", search.folds}, {"seed", options.seed}});
  int number = 0;
  const Trial best = tune(context, ratings, options, search, [&](const Trial& trial) {
    log.write("trial", {{{"trial", ++number}}, trial_json(trial)});
    observer.report(fmt::format("trial {}/{}: {}  {}", number, search.trials,
                                varied_text(trial.options), trial_text(trial)));
  });
  observer.report(fmt::format("the best of {} trials, in {}: {}", number,
                              duration_text(timer.seconds()), trial_text(best)));
  on_best(best, ratings.summary());
  Json checksum;
  if (!job.model.empty()) {
    const Model model = mf::train(context, std::move(ratings), best.options);
    model.save(job.model);
    checksum = model.checksum();
    observer.report(fmt::format("saved {}, trained so on all entries", job.model));
  }
  log.write("done", {trial_json(best), {{"seconds", timer.seconds()}, {"checksum", checksum}}});
  log.check();
}

} // namespace talus::mf
