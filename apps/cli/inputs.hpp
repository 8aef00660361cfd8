#pragma once

#include "cli/command.hpp"

#include <talus/io/split.hpp>

// Reading that tells the user what it has found. All of it is collective.
namespace talus::app {

Ratings read_and_describe(const Context& context, const std::string& path,
                          const ReadOptions& options);

/// If most of a file's entries have an unknown id, its columns are likely the wrong ones.
void warn_of_unknown_ids(const Context& context, const std::string& path, std::int64_t unknown_ids,
                         std::int64_t entries);

/// The training and the test set of the commands that take two classes.
struct DatasetArguments {
  std::string train;
  std::string test;
  std::optional<Split> split;
  DatasetOptions reading;
};

struct Datasets {
  Dataset train;
  std::optional<Dataset> test;
};

/// Returns the option --train.
Option add_dataset_files(Command command, DatasetArguments& arguments);

Datasets read_datasets(const Context& context, const DatasetArguments& arguments);
/// Adds the test set to a training set that has been read.
Datasets with_test_set(const Context& context, Dataset train, const DatasetArguments& arguments);
/// Of a folder, it takes the test part if there is one.
Dataset read_further_dataset(const Context& context, const std::string& path,
                             const DatasetOptions& options);

/// The test part of a folder, for an MLP. It has its own labels, so nothing if others are given.
std::optional<Samples> read_test_samples(const Context& context, const std::string& path,
                                         const SampleOptions& options);
/// Of a folder, it takes the test part if there is one.
Samples read_further_samples(const Context& context, const std::string& path,
                             const SampleOptions& options);

} // namespace talus::app
