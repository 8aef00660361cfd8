#include "cli/inputs.hpp"

#include "cli/outputs.hpp"
#include "cli/progress.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

template <class Data>
Data read_file(const Context& context, const std::string& path, const SampleOptions& options) {
  if constexpr (std::is_same_v<Data, Dataset>)
    return read_dataset(context, path, options);
  else
    return read_samples(context, path, options);
}

template <class Data>
std::optional<Data> read_folder_test(const Context& context, const std::string& path) {
  if constexpr (std::is_same_v<Data, Dataset>)
    return read_test_part(context, path);
  else
    return read_test_samples(context, path);
}

template <class Data>
void describe(const Context& context, const Data& data, const Stopwatch& timer) {
  say(context, fmt::format("{}: {} samples of {} features, read in {}{}", data.source,
                           context.sum(data.rows()), data.columns(), duration_text(timer.seconds()),
                           data.layout.empty() ? "" : " (" + data.layout + ")"));
  say_notes(context, data.notes);
}

void warn_about_start(const Context& context, const SampleFiles& files) {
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

Option add_sample_files(Command command, SampleFiles& files) {
  const Option train =
      command.add_paths("--train", files.train, files.reading.more_paths,
                        "Samples: CSV, Parquet, LIBSVM, IDX, .npy, or a folder of partitions");
  command.add_option("--train-labels", files.reading.labels_path,
                     "If they are in a file of their own");
  const Option test =
      command.add_option("--test", files.test, "Samples to measure on [a folder's test part]")
          .needs(train);
  command.add_option("--test-labels", files.test_labels, "Likewise").needs(test);
  add_split_options(command, files.split, test);
  return train;
}

template <class Data>
Data read_further(const Context& context, const std::string& path, const SampleOptions& options) {
  const Stopwatch timer;
  auto data = options.labels_path.empty() ? read_folder_test<Data>(context, path) : std::nullopt;
  if (!data)
    data = read_file<Data>(context, path, options);
  describe(context, *data, timer);
  return *data;
}

template <class Data>
TrainAndTest<Data> read_sets(const Context& context, const SampleFiles& files) {
  const Stopwatch timer;
  Data train = read_file<Data>(context, files.train, files.reading);
  describe(context, train, timer);
  return with_test_set(context, std::move(train), files);
}

template <class Data>
TrainAndTest<Data> with_test_set(const Context& context, Data train, const SampleFiles& files) {
  const Stopwatch timer;
  const SampleOptions& reading = files.reading;
  TrainAndTest<Data> sets{std::move(train), std::nullopt};
  warn_about_start(context, files);
  if (!files.test.empty()) {
    // The encoding knows the label and the dropped columns. A model to go on from has its own.
    sets.test =
        read_further<Data>(context, files.test,
                           {.labels_path = files.test_labels,
                            .dropped_columns = reading.keep_fields ? reading.dropped_columns
                                                                   : std::vector<std::string>(),
                            .text = reading.text,
                            .encoding = reading.encoding ? reading.encoding : sets.train.encoding,
                            .missing = reading.missing,
                            .skip_unlabelled = true,
                            .keep_fields = reading.keep_fields,
                            .keep_sparse = reading.keep_sparse});
    return sets;
  }
  if (files.split)
    sets.test = hold_out(context, sets.train, *files.split);
  else if (reading.labels_path.empty())
    sets.test = read_folder_test<Data>(context, files.train);
  if (sets.test)
    describe(context, *sets.test, timer);
  return sets;
}

template Dataset read_further(const Context&, const std::string&, const SampleOptions&);
template Samples read_further(const Context&, const std::string&, const SampleOptions&);
template TrainAndTest<Dataset> read_sets(const Context&, const SampleFiles&);
template TrainAndTest<Samples> read_sets(const Context&, const SampleFiles&);
template TrainAndTest<Dataset> with_test_set(const Context&, Dataset, const SampleFiles&);

} // namespace talus::app
