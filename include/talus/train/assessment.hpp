#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace talus {

/// How well a model finds one class, or one of several labels. A share of no rows is 0.
struct ClassScore {
  std::string name;
  std::int64_t rows = 0;      ///< that have it
  std::int64_t predicted = 0; ///< that the model gives it to
  std::int64_t correct = 0;   ///< that are among both

  double precision() const;
  double recall() const;
  double f1() const;
};

/// How well a model predicts one quantity, in its own units.
struct OutputScore {
  std::string name;
  double rmse = 0;
  double trivial_rmse = 0; ///< of always predicting the mean of these rows
  /// The true and the predicted value of up to 500 evenly spaced rows, for the first 12 outputs.
  std::vector<std::array<double, 2>> examples = {};
  /// Of the error as a share of the true value, over the rows where that is not 0. NaN without any.
  double median_relative_error = 0;
  double largest_relative_error = 0;
};

/// A close look at a model on rows that it was not trained on. Every row counts once.
struct Assessment {
  bool of_validation = false; ///< or else of the test set
  std::int64_t rows = 0;
  std::vector<ClassScore> classes = {};
  /// Element [i][j] counts the rows of class i that the model gives class j. It is empty beyond 100
  /// classes, and if a row may have several.
  std::vector<std::vector<std::int64_t>> confusion = {};
  /// Of always predicting the commonest class of these rows, or each label's commoner value.
  std::optional<double> trivial_accuracy = std::nullopt;
  std::vector<OutputScore> outputs = {};
  std::optional<double> accuracy = std::nullopt; ///< for classes
};

} // namespace talus
