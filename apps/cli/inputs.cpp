#include "cli/inputs.hpp"

#include "cli/common_options.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"

#include "comm/communicator.hpp"
#include "io/formats/text_samples.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

void describe(const Context& context, const Dataset& data, const Timer& timer) {
  say(context, fmt::format("{}: {} samples of {} features, read in {}{}", data.source,
                           communicator_of(context).sum(data.rows()), data.columns(),
                           duration_text(timer.seconds()),
                           data.layout.empty() ? "" : " (" + data.layout + ")"));
  say_notes(context, data.notes);
}

} // namespace

Ratings read_and_describe(const Context& context, const std::string& path,
                          const ReadOptions& options) {
  const Timer timer;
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

Option add_dataset_files(Command command, DatasetArguments& arguments) {
  const Option train = command.add_option("--train", arguments.train,
                                          "Samples: LIBSVM, CSV, or a folder of partitions");
  add_split_options(
      command, arguments.split,
      command.add_option("--test", arguments.test, "Samples to measure on [a folder's test part]")
          .needs(train));
  return train;
}

Dataset read_further_dataset(const Context& context, const std::string& path,
                             const DatasetOptions& options) {
  const Timer timer;
  std::optional<Dataset> data = read_test_part(context, path);
  if (!data)
    data = read_dataset(context, path, options);
  describe(context, *data, timer);
  return *data;
}

std::optional<Samples> read_test_samples(const Context& context, const std::string& path,
                                         const SampleOptions& options) {
  const auto part = options.labels_path.empty() ? read_test_part(context, path) : std::nullopt;
  if (!part)
    return std::nullopt;
  return io::to_samples(communicator_of(context), *part);
}

Samples read_further_samples(const Context& context, const std::string& path,
                             const SampleOptions& options) {
  std::optional<Samples> part = read_test_samples(context, path, options);
  return part ? std::move(*part) : read_samples(context, path, options);
}

Datasets read_datasets(const Context& context, const DatasetArguments& arguments) {
  const Timer timer;
  Dataset train = read_dataset(context, arguments.train, arguments.reading);
  describe(context, train, timer);
  return with_test_set(context, std::move(train), arguments);
}

Datasets with_test_set(const Context& context, Dataset train, const DatasetArguments& arguments) {
  const Timer timer;
  Datasets sets{std::move(train), std::nullopt};
  if (!arguments.test.empty()) {
    sets.test = read_further_dataset(context, arguments.test,
                                     {.dropped_columns = arguments.reading.dropped_columns,
                                      .text = arguments.reading.text,
                                      .encoding = sets.train.encoding});
    return sets;
  }
  sets.test = arguments.split ? hold_out(context, sets.train, *arguments.split)
                              : read_test_part(context, arguments.train);
  if (sets.test)
    describe(context, *sets.test, timer);
  return sets;
}

} // namespace talus::app
