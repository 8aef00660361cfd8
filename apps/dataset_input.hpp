#pragma once

#include "command.hpp"

#include <talus/io/dataset.hpp>

// The training and the test set of the commands that take two classes.
namespace talus::app {

struct DatasetArguments {
  std::string train;
  std::string test;
  std::int64_t test_every = 0;
  DatasetOptions reading;

  /// The files that they name or hold, for `check_run_files`.
  std::vector<std::string> files() const;
};

struct Datasets {
  Dataset train;
  std::optional<Dataset> test;
};

/// Returns the option --train.
Option add_dataset_files(Command command, DatasetArguments& arguments);

/// Both say what they have read. Collective.
Datasets read_datasets(const Context& context, const DatasetArguments& arguments);
/// Of a folder, it takes the test part if there is one.
Dataset read_further_dataset(const Context& context, const std::string& path,
                             const DatasetOptions& options);

/// `path`, or the files in it.
std::vector<std::string> files_at(const std::string& path);

} // namespace talus::app
