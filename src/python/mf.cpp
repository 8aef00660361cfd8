#include "input.hpp"
#include "module.hpp"
#include "monitor.hpp"

#include <nanobind/stl/pair.h>

namespace talus::python {
namespace {

mf::Options mf_options(const Settings& settings) {
  std::optional<std::size_t> preset;
  settings.choose("preset", std::array{"ratings", "als", "bpr", "adapm"}, preset);
  mf::Options options =
      std::array{mf::Options(), mf::als_options(), mf::bpr_options(), mf::adapm_options()}.at(
          preset.value_or(0));
  settings.read("rank", options.rank);
  settings.read("epochs", options.epochs);
  settings.read("step", options.step);
  settings.read("l2", options.lambda);
  settings.read("confidence", options.confidence);
  settings.read("grid", options.grid);
  settings.read("seed", options.seed);
  settings.choose("precision", mf::precision_names, options.precision);
  settings.choose("algorithm", mf::algorithm_names, options.algorithm);
  settings.read("nonnegative", options.nonnegative);
  settings.read("patience", options.patience);
  settings.read("max_runtime", options.max_seconds);
  options.checkpoint = settings.checkpointing();
  settings.read("validation_fraction", options.validation_fraction);
  settings.read("history", options.history);
  options.keep_entries = false;
  options.given = settings.given();
  mf::validate(options);
  return options;
}

ReadOptions ratings_options(const Settings& settings) {
  ReadOptions options;
  settings.read_text(options.text, options.missing);
  settings.read("columns", options.columns);
  settings.choose("duplicates", repeats_names, options.repeats);
  return options;
}

/// Returns the model, and for implicit feedback without a history a copy of the entries that it has
/// seen.
std::pair<mf::Model, std::optional<Ratings>>
train_mf(const Context& context, const nb::dict& parameters, nb::handle train_source,
         nb::handle test_source, const mf::Model* start, nb::handle watcher) {
  const Settings settings(parameters);
  mf::Options options = mf_options(settings);
  ReadOptions reading = ratings_options(settings);
  const std::optional<Split> split = settings.split();
  reading.with_times = split && split->rule != SplitRule::random;
  if (start != nullptr)
    reading = start->reading(reading);
  const Input input(train_source);
  const std::optional<Input> test_input = optional_input(test_source);
  const Monitor monitor(watcher);

  const nb::gil_scoped_release released;
  options = mf::inherit_options(context, options, start);
  Ratings train = input.ratings(context, mf::reading_for(options, reading));
  std::optional<Ratings> test;
  std::vector<std::string> notes = train.summary().notes;
  if (split)
    test = hold_out(context, train, *split);
  options = mf::choose_preset(options, train.summary(), notes);
  options.epochs = mf::usual_epochs(options, train.summary(), start);
  monitor.note(notes);
  reading.trained_on = train.summary().headings;
  if (test_input)
    test = test_input->ratings(context, mf::reading_for(options, reading));
  std::optional<Ratings> seen;
  std::optional<Ratings> listed;
  if (mf::is_implicit(options.method) && !options.history)
    seen = train.copy(context);
  if (mf::is_implicit(options.method) && test)
    listed = test->copy(context);
  mf::Trainer trainer =
      start != nullptr ? mf::Trainer(context, std::move(train), options, std::move(test), *start)
                       : mf::Trainer(context, std::move(train), options, std::move(test));
  monitor.note(trainer.decisions());
  monitor.note(trainer.warnings());
  const auto on_epoch = [&](const mf::EpochReport& report) {
    const mf::Metrics& metrics = report.metrics;
    monitor.report(context, options.epochs,
                   {{"epoch", report.epoch},
                    {"seconds", report.timing.seconds},
                    {"train_loss", metrics.train_loss},
                    {"train_rmse", metrics.train_rmse},
                    {"test_loss", metrics.test_loss},
                    {"test_rmse", metrics.test_rmse},
                    {"test_ndcg", metrics.test_ndcg},
                    {"validation_loss", metrics.validation_loss},
                    {"validation_ndcg", metrics.validation_ndcg}});
  };
  const mf::Model model = mf::train(trainer, on_epoch);
  monitor.note(listed ? mf::assess_lists(model, 10, *listed, seen ? &*seen : nullptr).shortfall
                      : trainer.shortfall());
  return {model, std::move(seen)};
}

/// With `keeps_all`, it refuses a pair that it would otherwise skip.
Ratings read_pairs(const mf::Model& model, const Context& context, const nb::dict& parameters,
                   nb::handle source, bool needs_values, bool keeps_all) {
  ReadOptions options = model.reading(ratings_options(Settings(parameters)));
  options.require_values = needs_values;
  if (keeps_all) {
    options.repeats = Repeats::keep;
    options.skip_unrated = false;
  }
  const Input input(source);
  return without_gil([&] { return input.ratings(context, options); });
}

/// Returns this rank's lists, each as the id that it is for, its items, and their scores.
nb::list suggest(const mf::Model& model, bool for_users, const nb::dict& parameters,
                 const Ratings* seen) {
  const Settings settings(parameters);
  mf::Query query;
  settings.read("top", query.top);
  settings.read("ids", query.ids);
  settings.choose("unknown_users", std::array{"error", "skip", "popular"}, query.unknown_users);
  settings.read("only_items", query.only_items);
  settings.read("skip_items", query.skip_items);
  settings.read("include_seen", query.include_seen);
  nb::list lists;
  const auto take = [&](const std::vector<mf::Suggestions>& batch) {
    const nb::gil_scoped_acquire gil;
    for (const auto& [id, found] : batch) {
      nb::list items;
      nb::list scores;
      for (const auto& [item, score] : found) {
        items.append(item);
        scores.append(score);
      }
      lists.append(nb::make_tuple(id, items, scores));
    }
  };
  {
    const nb::gil_scoped_release released;
    if (for_users)
      mf::recommend(model, query, seen, take);
    else
      mf::similar_items(model, query, take);
  }
  return lists;
}

mf::Side side_of(bool users) {
  return users ? mf::Side::rows : mf::Side::columns;
}

} // namespace

void bind_mf(nb::module_& module) {
  nb::class_<Ratings>(module, "Ratings").def_prop_ro("deviation", [](const Ratings& ratings) {
    return ratings.summary().deviation;
  });
  nb::class_<mf::Model>(module, "MfModel")
      .def_static("train", train_mf, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().none(), nb::arg())
      .def_static(
          "load",
          [](const Context& context, const std::string& path) {
            return mf::Model::load(context, path);
          },
          WithoutGil())
      .def("save", &mf::Model::save, WithoutGil())
      .def("checksum", &mf::Model::checksum, WithoutGil())
      .def_prop_ro("rank", &mf::Model::rank)
      .def_prop_ro("mean", &mf::Model::mean)
      .def_prop_ro("scale", &mf::Model::scale)
      .def_prop_ro("is_implicit", &mf::Model::is_implicit)
      .def_prop_ro("has_history", &mf::Model::has_history)
      .def_prop_ro("headings", [](const mf::Model& model) { return model.reading().trained_on; })
      .def("ids", [](const mf::Model& model, bool users) { return model.ids(side_of(users)); })
      .def("factors",
           [](const mf::Model& model, bool users) {
             return std::visit(
                 [](const auto& stored) {
                   return nb::make_tuple(to_numpy(stored.vectors), to_numpy(stored.biases));
                 },
                 model.stored_factors(side_of(users)));
           })
      .def("read", read_pairs)
      .def("predict",
           [](const mf::Model& model, const Ratings& pairs) {
             const auto predictions = without_gil([&] { return model.predict(pairs); });
             return nb::make_tuple(to_numpy(predictions.values), predictions.rmse);
           })
      .def("suggest", suggest, nb::arg(), nb::arg(), nb::arg().none())
      .def("fold_in", mf::fold_in, WithoutGil())
      .def(
          "ndcg",
          [](const mf::Model& model, int top, const Ratings& test, const Ratings* seen) {
            return mf::measure_ranking(model, top, test, seen).ndcg;
          },
          nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
}

} // namespace talus::python
