#include <talus/mf/job.hpp>

#include "mf/training/defaults.hpp"
#include "mf/training/trainer_impl.hpp"
#include "train/run/course.hpp"

#include <talus/io/files.hpp>
#include <talus/mf/export.hpp>
#include <talus/mf/recommend.hpp>

#include <fmt/format.h>

namespace talus::mf {
namespace {

using train::Json;
using train::to_json;

Json metrics_json(const Metrics& metrics) {
  Json json{{"train_loss", metrics.train_loss},
            {"train_rmse", to_json(metrics.train_rmse)},
            {"test_loss", to_json(metrics.test_loss)},
            {"test_rmse", to_json(metrics.test_rmse)}};
  if (metrics.test_ndcg)
    json["test_ndcg"] = *metrics.test_ndcg;
  if (metrics.validation_loss)
    json["validation_loss"] = *metrics.validation_loss;
  if (metrics.validation_ndcg)
    json["validation_ndcg"] = *metrics.validation_ndcg;
  return json;
}

Json traffic_json(const std::optional<store::Statistics>& traffic) {
  if (!traffic)
    return Json::object();
  return {{"local_accesses", traffic->local_accesses},
          {"remote_accesses", traffic->remote_accesses},
          {"relocations", traffic->relocations},
          {"replicas", traffic->replicas},
          {"bytes", traffic->bytes}};
}

std::string metrics_text(const Metrics& metrics) {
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

Json lists_json(const ListAssessment& lists, int top) {
  const auto& [own, popular, new_users, shortfall] = lists;
  return {{"top", top},
          {"precision", own.precision},
          {"recall", own.recall},
          {"ndcg", own.ndcg},
          {"map", own.map},
          {"hit_rate", own.hit_rate},
          {"coverage", own.coverage},
          {"popularity_ndcg", popular ? Json(popular->ndcg) : Json()},
          {"test_users", own.users},
          {"new_users", new_users.users},
          {"new_users_ndcg", new_users.ndcg}};
}

class MfCourse final : public train::Course<Job, Trainer, Model, Ratings> {
public:
  MfCourse(const Context& context, Job job, const Observer& observer)
      : Course(context, std::move(job), observer, "mf train", "epoch") {}

private:
  bool tests() const { return !job.inputs.split.empty() || !job.inputs.test.empty(); }

  /// Turns AdaPM's prefix into paths.
  void find_dataset(std::string& prefix) {
    if (!prefix.ends_with('/') && file_exists(context, prefix + "/.") &&
        !file_exists(context, prefix + "train.mmc"))
      prefix += '/';
    if (!tests() && file_exists(context, prefix + "test.mmc"))
      job.inputs.test = prefix + "test.mmc";
    if (job.inputs.train.empty())
      job.inputs.train = prefix + "train.mmc";
  }

  void prepare(TrainingFiles& files) override {
    AdapmFiles& adapm = job.adapm;
    if (!adapm.dataset.empty())
      find_dataset(adapm.dataset);
    else if (job.inputs.train.empty())
      throw OptionError("`.train` is required");
    else if (adapm.reads_factors)
      throw OptionError("`.init_parameters = 1` reads W.mma and H.mma, so it needs `.dataset`");
    if (job.top > 0 && !tests())
      throw OptionError("`.top` needs a test set; give `.test` or `.fraction`");
    files.other_outputs = model_files(context, job.model, job.options.history);
    files.other_outputs.erase(files.other_outputs.begin());
    for (const Input<Ratings>* features : {&job.user_features, &job.item_features})
      std::ranges::copy(features->paths, std::back_inserter(files.inputs));
    for (const char* name : {"W.mma", "H.mma"}) {
      if (adapm.reads_factors)
        files.inputs.push_back(adapm.dataset + name);
      if (!adapm.start_factors_output.empty())
        files.other_outputs.push_back(adapm.start_factors_output + name);
    }
  }

  /// What depends on the method, once the data has settled that.
  void complete_options(const Model* start) {
    Options& options = job.options;
    std::vector<std::string> notes;
    options = choose_preset(options, data_, notes);
    observer.note_each(notes);
    options.epochs = usual_epochs(options, data_, start);
    options.keep_entries = false;
    top_ = job.top.value_or(is_implicit(options.method) && tests() ? 10 : 0);
    const bool als = options.method == Method::als;
    if (als && job.stop_on == Criterion::loss)
      throw OptionError("`.method = als` has no test loss; use `.stop_on = ndcg`");
    if (job.stop_on ? job.stop_on == Criterion::ndcg
                    : als && options.patience > 0 &&
                          train::is_open(options.given, "ndcg_top", options.ndcg_top, 0))
      options.ndcg_top = top_ > 0 ? top_ : 10;
  }

  void read_features_of(Side side, Input<Ratings> input, Ratings& train) {
    if (input.empty())
      return;
    ReadOptions reading{.text = {.encoding = job.inputs.reading.text.encoding}};
    reading.trained_on = {side == Side::rows ? "user" : "item"};
    if (!data_.headings.empty())
      reading.trained_on = {data_.headings.at(static_cast<std::size_t>(side))};
    if (!input.make) {
      reading.more_paths.assign(input.paths.begin() + 1, input.paths.end());
      input.make = [path = input.paths[0]](const Context& ranks, const ReadOptions& options) {
        return read_features(ranks, path, options);
      };
    }
    add_features(train, side, read_input(context, input, reading, observer));
  }

  Sets read() override {
    const Model* start = job.start ? &*job.start : nullptr;
    Inputs<Ratings>& inputs = job.inputs;
    job.options = inherit_options(context, job.options, start);
    inputs.reading.with_times = inputs.split.rule != SplitRule::random;
    const Timer reading;
    ReadOptions layout = reading_for(job.options, inputs.reading);
    // A checkpoint from before there were likes has used no rating if one was missing.
    if (const auto earlier =
            train::resumed_options(communicator_of(context), job.options.checkpoint, "mf"))
      layout.allows_feedback = layout.allows_feedback && earlier->contains("neighbors");
    Sets sets{read_input(context, inputs.train, layout, observer)};
    read_seconds_ = reading.seconds();
    if (const RatingsSummary all = sets.train.summary(); all.rows >= 20 && all.rows == all.entries)
      observer.warn("every user has just one entry, so that column may be a counter or a time; see "
                    "`.columns`");
    if (!inputs.split.empty()) {
      sets.test = hold_out(context, sets.train, inputs.split);
      observer.report(fmt::format("{} of them are held out", sets.test->summary().entries));
    }
    data_ = sets.train.summary();
    complete_options(start);
    if (!inputs.test.empty()) {
      inputs.reading.more_paths.clear();
      inputs.reading.trained_on = data_.headings;
      sets.test =
          read_input(context, inputs.test, reading_for(job.options, inputs.reading), observer);
    }
    for (const auto& [name, expected, found] :
         {std::tuple("num_rows", job.adapm.rows, data_.rows),
          std::tuple("num_cols", job.adapm.columns, data_.columns)})
      if (expected != 0 && expected != found)
        throw Error(fmt::format("{}: `.{}` is {}, but the file has {}", data_of(sets.train).source,
                                name, expected, found));
    if (sets.test)
      test_source_ = data_of(*sets.test).source;
    if (top_ > 0 && sets.test)
      listed_ = sets.test->copy(context);
    if (!job.options.history &&
        (listed_ || (job.seen != nullptr && is_implicit(job.options.method))))
      seen_ = sets.train.copy(context);
    read_features_of(Side::rows, job.user_features, sets.train);
    read_features_of(Side::columns, job.item_features, sets.train);
    return sets;
  }

  Json announce(Trainer& trainer) override {
    if (!resumes() && job.adapm.reads_factors)
      read_adapm_factors(context, job.adapm.dataset, trainer);
    if (!resumes() && !job.adapm.start_factors_output.empty())
      write_adapm_factors(trainer.model(), job.adapm.start_factors_output);
    const Trainer::Impl& impl = impl_of(trainer);
    const Options& options = trainer.options();
    observer.note_each(impl.notes);
    for (const std::string& warning : impl.warnings)
      observer.warn(warning);
    const std::int64_t unseen = trainer.unseen_test_entries();
    warn_of_unknown_ids(observer, test_source_, unseen, impl.test_values.count);
    if (unseen > 0)
      observer.report(
          fmt::format("{} test entries have a row or a column that training lacks", unseen));
    const bool dsgd = options.algorithm == Algorithm::dsgd;
    const bool als = options.algorithm == Algorithm::als;
    if ((dsgd || als) && (options.windows > 0 || options.early_stop > 0))
      observer.note("`.windows` and `.early_stop` are for `.algorithm = columnwise` and plain_sgd");
    std::string layout =
        fmt::format("{} in {} window{}", name_in(algorithm_names, options.algorithm),
                    options.windows, options.windows == 1 ? "" : "s");
    if (dsgd)
      layout = fmt::format("grid {}", options.grid);
    if (als)
      layout = options.confidence > 0
                   ? fmt::format("als with confidence {:.3g}", options.confidence)
                   : "als";
    if (options.neighbors > 0)
      layout += fmt::format(", {} neighbours", options.neighbors.value_or(0));
    observer.report(fmt::format("rank {}, {}, seed {}, {}, on {} x {} (ranks x threads)",
                                options.rank, name_in(precision_names, options.precision),
                                options.seed, layout, context.size(), context.threads()));
    return {{"rows", data_.rows},
            {"columns", data_.columns},
            {"entries", data_.entries},
            {"read_seconds", read_seconds_},
            {"windows", dsgd || als ? Json() : Json(options.windows)},
            {"neighbors", options.neighbors.value_or(0)},
            {"min_value", to_json(options.min_value)},
            {"method", name_in(method_names, options.method)},
            {"confidence", options.confidence > 0 ? Json(options.confidence) : Json()}};
  }

  Model train(Trainer& trainer, const Conclude& conclude) override {
    const double start_loss = trainer.evaluate().train_loss;
    Model model = mf::train(trainer, [&](const EpochReport& report) {
      show(communicator_of(context),
           {"epoch", report.epoch, trainer.options().epochs, metrics_text(report.metrics),
            static_cast<double>(report.updates) / report.timing.seconds, "updates"},
           {{{"epoch", report.epoch}, {"updates", report.updates}, {"step", report.step}},
            to_json(report.timing),
            metrics_json(report.metrics),
            traffic_json(report.traffic)});
    });
    if (!resumes() && !impl_of(trainer).starts_from_model &&
        trainer.evaluate().train_loss > start_loss)
      observer.warn("the loss is higher than before training; try a smaller `.step`");
    conclude(model);
    if (job.seen != nullptr)
      *job.seen = std::move(seen_);
    if (job.model.empty())
      return model;
    if (const std::string path = history_path(context, job.model); model.has_history())
      observer.report(fmt::format("saved {}, which has the users' entries", path));
    else if (file_exists(context, path))
      observer.note(fmt::format("{} is left as it was, and is not this model's", path));
    return model;
  }

  train::Ending assess(Trainer& trainer, const Model& model) override {
    const Options& options = trainer.options();
    const Metrics metrics = trainer.evaluate();
    Json measures = metrics_json(metrics);
    measures["grid"] = options.grid;
    if (listed_)
      measures.update(lists_json(
          assess_lists(model, top_, *listed_, seen_ ? &*seen_ : nullptr, observer), top_));
    const char* set = options.validation_fraction > 0 ? "validation" : "test";
    return {"epoch",
            trainer.epoch(),
            options.epochs,
            options.patience,
            options.ndcg_top > 0 ? fmt::format("the highest {} NDCG", set)
                                 : fmt::format("the lowest {} loss", set),
            measures,
            metrics_text(metrics),
            trainer.shortfall()};
  }

  RatingsSummary data_;
  double read_seconds_ = 0;
  std::string test_source_;
  int top_ = 0;
  std::optional<Ratings> listed_; ///< the test set, for the lists
  std::optional<Ratings> seen_;   ///< the training set, where no history knows it
};

} // namespace

void add_options(OptionTable& table, Job& job) {
  train::add_job_options(table, job,
                         "Start from this model, and add the new entries to its history");
  table.section("Lists", Scope::run);
  table.add("top", &job.top, "Measure lists of N items at the end [0: no; als and bpr: 10]");
  table.add("stop_on", &job.stop_on, std::array{"loss", "ndcg"},
            "What `.patience` goes by; ndcg is logged each epoch [loss; als: ndcg]");
  table
      .add("item_features", &job.item_features.paths,
           "A table of items, so that those without entries get a vector too")
      .as(Option::Kind::paths)
      .in(Scope::rank);
  table.add("user_features", &job.user_features.paths, "The same for users")
      .as(Option::Kind::paths)
      .in(Scope::rank);
  add_options(table, job.inputs.reading);

  table.section("AdaPM's files and flags", Scope::run, Audience::program);
  table.add("dataset", &job.adapm.dataset, "Prefix of train.mmc, test.mmc, W.mma and H.mma")
      .also("-d")
      .in(Scope::rank);
  table.add("num_rows", &job.adapm.rows, "Checked against the ratings [any]");
  table.add("num_cols", &job.adapm.columns, "Checked against the ratings [any]");
  const auto choose_start = [&](const Option::Words& words) {
    job.options.start = words[0] == "2" ? Start::random : Start::zeros;
    job.options.given.insert("start");
    job.adapm.reads_factors = words[0] == "1";
    return true;
  };
  table.add("init_parameters", Option::Kind::choice, "Zeros, W.mma and H.mma, random [2]",
            choose_start, {"0", "1", "2"});
  table.add("write_generated_factors", &job.adapm.start_factors_output,
            "Prefix under which to write the start factors");
  table.add("prevent_full_model_pull", Option::Kind::boolean,
            "Accepted; evaluation never pulls the full model",
            [](const Option::Words&) { return true; });
}

Result<Model> run(const Context& context, Job job, const Observer& observer) {
  return MfCourse(context, std::move(job), observer).run();
}

std::vector<std::string> model_files(const Context& context, const std::string& path,
                                     bool history) {
  if (path.empty() || !history)
    return {path};
  check_history_path(context, path);
  return {path, history_path(context, path)};
}

void warn_of_unknown_ids(const Observer& observer, const std::string& source, std::int64_t unknown,
                         std::int64_t entries) {
  if (2 * unknown > entries)
    observer.warn(fmt::format("{}: {} of {} entries have an id that training lacked; if "
                              "its columns are in another order, give `.columns`",
                              source, unknown, entries));
}

} // namespace talus::mf
