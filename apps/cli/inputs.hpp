#pragma once

#include "cli/common_options.hpp"
#include "cli/outputs.hpp"

#include <talus/core/error.hpp>
#include <talus/train/class_weight.hpp>

// Reading that tells the user what it has found. All of it is collective.
namespace talus::app {

Ratings read_and_describe(const Context& context, const std::string& path,
                          const ReadOptions& options);

/// If most of a file's entries have an unknown id, its columns are likely the wrong ones.
void warn_of_unknown_ids(const Context& context, const std::string& path, std::int64_t unknown_ids,
                         std::int64_t entries);

/// The training and the test set of a command. Options is DatasetOptions or SampleOptions.
template <class Options>
struct SampleFiles {
  std::string train, test, test_labels, start_model;
  std::optional<Split> split;
  Options reading;

  std::vector<std::string> paths() const {
    std::vector<std::string> all = reading.more_paths;
    all.insert(all.begin(), {train, reading.labels_path, test, test_labels, start_model});
    return all;
  }
};

/// Returns the option --train.
template <class Options>
Option add_sample_files(Command command, SampleFiles<Options>& files) {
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

/// What `logreg train` and `mlp train` share, beyond the files: weights, and a start.
template <class Reading, class Training>
void add_supervised_options(Command command, SampleFiles<Reading>& files, Training& options) {
  command.add_option("--init-model", files.start_model, "Go on from this model");
  command.add_option("--weights", files.reading.weight_column,
                     "The column that says how much each row counts");
  command.add_enum("--class-weight", class_weight_names, options.class_weight,
                   "balanced lets every class count the same [none]");
}

/// Refuses a column in two roles, and warns of validation rows that a model may have seen.
template <class Reading, class Training>
void check_sets(const Context& context, const SampleFiles<Reading>& files,
                const Training& options) {
  if (!files.reading.weight_column.empty() &&
      files.reading.weight_column == files.reading.label_column)
    throw OptionError("`.weight_column` names the column of the label");
  if (options.validation_fraction > 0 && !files.start_model.empty())
    say(context, "note: if the model of --init-model was trained on these rows, the validation "
                 "loss favours it");
}

template <class Data>
struct TrainAndTest {
  Data train;
  std::optional<Data> test;
};

TrainAndTest<Dataset> read_sets(const Context& context, const SampleFiles<DatasetOptions>& files);
TrainAndTest<Samples> read_sets(const Context& context, const SampleFiles<SampleOptions>& files);

/// Adds the test set to a training set that has been read.
TrainAndTest<Dataset> with_test_set(const Context& context, Dataset train,
                                    const SampleFiles<DatasetOptions>& files);

// Of a folder, these take the test part if there is one, unless other labels are given.
Dataset read_further(const Context& context, const std::string& path,
                     const DatasetOptions& options);
Samples read_further(const Context& context, const std::string& path, const SampleOptions& options);

} // namespace talus::app
