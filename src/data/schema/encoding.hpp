#pragma once

#include "data/schema/census.hpp"

#include <talus/io/inspect.hpp>

namespace talus {

/// The schema of a training file: all that is needed to read later files in the same way.
struct Encoding {
  std::int64_t width = 0;
  /// A ColumnKind for each column of the training file that is used. Empty unless that was a
  /// table. If its labels were in another file, a last column stands for them.
  std::string roles = {};
  /// From its header, if it had one.
  std::vector<std::string> names = {};
  int interactions = 1;
  /// With categories, the name of each feature: "3" for a number in the third column, "3=red" for
  /// a category, and two of those with a line end between for a pair. Otherwise empty, and the
  /// features are the numbers in their order.
  std::vector<std::string> features = {};

  /// That of a LIBSVM file.
  std::optional<int> first_index = std::nullopt;

  // Version 1 of the files has none of the rest.

  /// Like `roles`, but for every field of the file's lines, with `kind_unused` for some.
  std::string line = {};
  /// With several labels in the table: the column of each, in the order of the outputs.
  std::vector<std::int64_t> label_order = {};
  /// What a header called each output.
  std::vector<std::string> outputs = {};
  /// For each column, or without columns for each feature, what takes the place of a missing value:
  /// the mean of numbers, or the feature of the commonest category.
  std::vector<double> fills = {};
  std::optional<Decimal> decimal = std::nullopt;
  /// The labels, if they are words. A file stores them by themselves.
  std::vector<std::string> classes = {};
  /// Whether the rows of a LIBSVM file had lists of labels, of which `outputs` are all that occur.
  bool label_lists = false;
  /// The features that later Samples must have `exact`. A network's file has them as its origins.
  std::vector<std::int64_t> offset_features = {};

  /// Where a network of version 1 had the label, in a table without a header: a number from 1.
  std::string label_field = {};
  /// Whether a file of release 0.1 had this encoding. Durations then count in their stored unit,
  /// and years of two digits start in 1969.
  bool has_first_conventions = false;

  bool has_categories() const { return roles.find(data::kind_category) != std::string::npos; }
  /// In the order of the outputs.
  std::vector<std::int64_t> label_columns() const;
  /// For each feature, its place in `fills`. -1 for a pair.
  std::vector<std::int64_t> columns_of_features() const;
  /// The `names` of the columns that are no labels, in lower case.
  std::vector<std::string> folded_names() const;

  /// For each of `roles`, how many features it makes by itself.
  std::vector<std::int64_t> count_features() const;
  /// The header's name for a place in `fills`, or else its number in the training file, from 1.
  std::string name_of(std::int64_t column) const;
  /// For a person: "age", "colour=red", "colour=red & size=large", or a number as in the file.
  /// `column` is its element of `columns_of_features`.
  std::string name_of_feature(std::int64_t feature, std::int64_t column) const;
  /// That of each.
  std::vector<std::string> feature_names() const;
  /// A line for each of `roles`.
  std::vector<ColumnSummary> describe() const;

  bool operator==(const Encoding&) const = default;
};

namespace data {

/// A copy that knows the `classes`, if they are words.
std::shared_ptr<const Encoding> with_classes(Encoding encoding,
                                             const std::vector<std::string>& classes);

/// Throws unless samples that were read with an encoding of their `own`, which may be null, have
/// the features of `training`.
void require_same_features(const Encoding& training, const Encoding* own,
                           const std::string& source);

} // namespace data
} // namespace talus
