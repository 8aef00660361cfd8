#include "cli/inputs.hpp"

#include "cli/outputs.hpp"
#include "cli/progress.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

void describe(const Context& context, const Dataset& data, const Stopwatch& timer) {
  say(context, fmt::format("{}: {} samples of {} features, read in {}{}", data.source,
                           context.sum(data.rows()), data.columns(), duration_text(timer.seconds()),
                           data.layout.empty() ? "" : " (" + data.layout + ")"));
  say_notes(context, data.notes);
}

void describe(const Context& context, const Samples& samples, const Stopwatch& timer) {
  say(context,
      fmt::format("{}: {} samples of {} features{}, read in {}", samples.source,
                  context.sum(static_cast<std::int64_t>(samples.features.extent(0))),
                  samples.features.extent(1),
                  samples.label_column.empty() ? ""
                                               : " and a label in column " + samples.label_column,
                  duration_text(timer.seconds())));
  say_notes(context, samples.notes);
}

} // namespace

Ratings read_and_describe(const Context& context, const std::string& path,
                          const ReadOptions& options) {
  const Stopwatch timer;
  Ratings ratings = read_ratings(context, path, options);
  const RatingsSummary summary = ratings.summary();
  say(context, fmt::format("{}: {} entries in {} rows and {} columns, read in {} ({})", path,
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
    sets.test = read_further(context, files.test,
                             DatasetOptions{.dropped_columns = files.reading.dropped_columns,
                                            .text = files.reading.text,
                                            .encoding = sets.train.encoding,
                                            .labels_path = files.test_labels});
    return sets;
  }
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
  if (files.split) {
    sets.test = hold_out(context, sets.train, *files.split);
    return sets;
  }
  if (!files.test.empty()) {
    reading.labels_path = files.test_labels;
    reading.trained_from = sets.train.first_index;
    reading.encoding = sets.train.encoding;
    if (reading.encoding) // which knows where the label is
      reading.label_column.clear();
    sets.test = read_further(context, files.test, reading);
  } else if (reading.labels_path.empty()) {
    sets.test = read_test_samples(context, files.train);
  }
  if (sets.test)
    describe(context, *sets.test, timer);
  return sets;
}

} // namespace talus::app
