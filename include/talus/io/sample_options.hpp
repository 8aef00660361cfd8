#pragma once

#include <talus/io/text_options.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace talus {

/// How the columns of a file became features. Opaque.
struct Encoding;

/// How to read a Dataset or Samples. The choices of columns and features are for tables, in which
/// a column holds numbers, booleans, times or categories, as its type or its values show.
struct SampleOptions {
  /// A file of labels, in any format. The samples then hold only features.
  std::string labels_path = {};
  /// A header name, or a number from 1. Samples take several, with commas between. By default the
  /// one whose name says so, or else the last.
  std::string label_column = {};
  /// Columns to pass over, given likewise.
  std::vector<std::string> dropped_columns = {};
  /// Whether every column holds categories, so that each value is a feature of its own.
  bool one_hot = false;
  /// The columns that hold numbers, even under `one_hot`, or if they look like ids or codes.
  std::vector<std::string> numeric_columns = {};
  /// 2 also makes a feature of each pair of values from two columns of categories.
  int interactions = 1;
  TextOptions text = {};
  /// That of the training set or of a model, to get the same features. It overrides the choices of
  /// features above, and labels may then be absent.
  std::shared_ptr<const Encoding> encoding = {};
  Missing missing = Missing::fill;
  /// Whether a row whose label is missing is skipped. If one is kept, all labels are left out. By
  /// default only without an `encoding`, so that every row of a later file gets a prediction.
  std::optional<bool> skip_unlabelled = std::nullopt;
  /// Further files with the same columns, whose rows follow those of the first.
  std::vector<std::string> more_paths = {};
  /// Keeps the text of a table's fields, so that `write_dataset` can write them as they were.
  bool keep_fields = false;
  /// The column of the rows' weights, given as the label's is. It is no feature.
  std::string weight_column = {};
  /// Whether features that are many, and nearly all zeros, become `Samples::sparse_features`. A
  /// Dataset is sparse whenever its file is, or has categories.
  bool keep_sparse = false;
  /// Whether all whole numbers stay numbers, even if they look like ids or codes.
  bool keep_ids = false;
  /// The columns that become `Samples::derivatives`, given as the label's is. They are no features.
  std::vector<std::string> derivative_columns = {};
};

} // namespace talus
