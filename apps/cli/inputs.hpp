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

/// The training and the test set of a command.
struct SampleFiles {
  std::string train, test, test_labels, start_model;
  std::optional<Split> split;
  SampleOptions reading;

  std::vector<std::string> paths() const {
    std::vector<std::string> all = reading.more_paths;
    all.insert(all.begin(), {train, reading.labels_path, test, test_labels, start_model});
    return all;
  }
};

/// Returns the option --train.
Option add_sample_files(Command command, SampleFiles& files);

/// What `logreg train` and `mlp train` share, beyond the files: weights, and a start.
template <class Training>
void add_supervised_options(Command command, SampleFiles& files, Training& options) {
  command.add_option("--init-model", files.start_model, "Go on from this model");
  command.add_option("--weights", files.reading.weight_column,
                     "The column that says how much each row counts");
  command.add_enum("--class-weight", class_weight_names, options.class_weight,
                   "balanced lets every class count the same [none]");
}

/// Refuses a column in two roles, and warns of validation rows that a model may have seen.
template <class Training>
void check_sets(const Context& context, const SampleFiles& files, const Training& options) {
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

// Data is Dataset or Samples.

template <class Data>
TrainAndTest<Data> read_sets(const Context& context, const SampleFiles& files);

/// Adds the test set to a training set that has been read.
template <class Data>
TrainAndTest<Data> with_test_set(const Context& context, Data train, const SampleFiles& files);

/// Of a folder, this takes the test part if there is one, unless other labels are given.
template <class Data>
Data read_further(const Context& context, const std::string& path, const SampleOptions& options);

} // namespace talus::app
