#include "cli/inputs.hpp"

#include "cli/outputs.hpp"
#include "cli/progress.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

/// Whether the encoding of such a file knows where its label was, and what was dropped.
bool is_table(const std::string& format) {
  return format == "delimited" || format == "parquet";
}

template <class Data>
void describe(const Context& context, const Data& data, const Stopwatch& timer) {
  say(context, fmt::format("{}: {} samples of {} features, read in {}{}", data.source,
                           context.sum(data.rows()), data.columns(), duration_text(timer.seconds()),
                           data.layout.empty() ? "" : " (" + data.layout + ")"));
  say_notes(context, data.notes);
}

/// The test set must get the features of a model to go on from, and not those of the new file.
template <class Data, class Options>
std::shared_ptr<const Encoding> encoding_for_test(const Data& train, const Options& reading) {
  return reading.encoding ? reading.encoding : train.encoding;
}

template <class Options>
void warn_about_start(const Context& context, const SampleFiles<Options>& files) {
  if (!files.start_model.empty() &&
      (files.reading.one_hot || !files.reading.dropped_columns.empty()))
    say(context, "note: the features stay those of the model of --init-model, whatever --drop and "
                 "--one-hot say");
  if (files.split && !files.start_model.empty())
    say(context, "warning: if the model of --init-model was trained on rows that are now held out, "
                 "the test results are too good");
}

} // namespace

Ratings read_and_describe(const Context& context, const std::string& path,
                          const ReadOptions& options) {
  const Stopwatch timer;
  Ratings ratings = read_ratings(context, path, options);
  const RatingsSummary summary = ratings.summary();
  say(context, fmt::format("{}{}: {} entries in {} rows and {} columns, read in {} ({})", path,
                           options.more_paths.empty()
                               ? ""
                               : fmt::format(" and {} more", options.more_paths.size()),
                           summary.entries, summary.rows, summary.columns,
                           duration_text(timer.seconds()), summary.layout));
  for (const std::string& note : summary.notes)
    say(context, "warning: " + note);
  return ratings;
}

void warn_of_unknown_ids(const Context& context, const std::string& path, std::int64_t unknown_ids,
                         std::int64_t entries) {
  if (2 * unknown_ids > entries)
    say(context, fmt::format("warning: {}: {} of {} entries have an id that training lacked; if "
                             "its columns are in another order, give --columns",
                             path, unknown_ids, entries));
}

Dataset read_further(const Context& context, const std::string& path,
                     const DatasetOptions& options) {
  const Stopwatch timer;
  auto data = options.labels_path.empty() ? read_test_part(context, path) : std::nullopt;
  if (!data)
    data = read_dataset(context, path, options);
  describe(context, *data, timer);
  return *data;
}

Samples read_further(const Context& context, const std::string& path,
                     const SampleOptions& options) {
  const auto part = options.labels_path.empty() ? read_test_samples(context, path) : std::nullopt;
  return part ? *part : read_samples(context, path, options);
}

TrainAndTest<Dataset> read_sets(const Context& context, const SampleFiles<DatasetOptions>& files) {
  const Stopwatch timer;
  Dataset train = read_dataset(context, files.train, files.reading);
  describe(context, train, timer);
  return with_test_set(context, std::move(train), files);
}

TrainAndTest<Dataset> with_test_set(const Context& context, Dataset train,
                                    const SampleFiles<DatasetOptions>& files) {
  const Stopwatch timer;
  TrainAndTest<Dataset> sets{std::move(train), std::nullopt};
  if (!files.test.empty()) {
    sets.test = read_further(
        context, files.test,
        DatasetOptions{.dropped_columns = is_table(sets.train.format) && !files.reading.keep_fields
                                              ? std::vector<std::string>()
                                              : files.reading.dropped_columns,
                       .text = files.reading.text,
                       .encoding = encoding_for_test(sets.train, files.reading),
                       .labels_path = files.test_labels,
                       .missing = files.reading.missing,
                       .skip_unlabelled = true,
                       .keep_fields = files.reading.keep_fields});
    return sets;
  }
  warn_about_start(context, files);
  if (files.split)
    sets.test = hold_out(context, sets.train, *files.split);
  else if (files.reading.labels_path.empty())
    sets.test = read_test_part(context, files.train);
  if (sets.test)
    describe(context, *sets.test, timer);
  return sets;
}

TrainAndTest<Samples> read_sets(const Context& context, const SampleFiles<SampleOptions>& files) {
  Stopwatch timer;
  SampleOptions reading = files.reading;
  TrainAndTest<Samples> sets{read_samples(context, files.train, reading), std::nullopt};
  describe(context, sets.train, std::exchange(timer, {}));
  warn_about_start(context, files);
  if (files.split) {
    sets.test = hold_out(context, sets.train, *files.split);
    return sets;
  }
  if (!files.test.empty()) {
    reading.labels_path = files.test_labels;
    reading.trained_from = sets.train.first_index;
    reading.encoding = encoding_for_test(sets.train, reading);
    reading.weight_column.clear();
    reading.skip_unlabelled = true;
    reading.more_paths.clear();
    if (is_table(sets.train.format)) {
      reading.label_column.clear();
      reading.dropped_columns.clear();
    }
    sets.test = read_further(context, files.test, reading);
  } else if (reading.labels_path.empty()) {
    sets.test = read_test_samples(context, files.train);
  }
  if (sets.test)
    describe(context, *sets.test, timer);
  return sets;
}

} // namespace talus::app
