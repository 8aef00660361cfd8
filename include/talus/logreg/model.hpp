#pragma once

#include <talus/io/dataset.hpp>
#include <talus/io/results.hpp>

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace talus::logreg {

/// Over the rows of all ranks.
struct Metrics {
  double log_loss = 0;
  double accuracy = 0;
  std::optional<double> auc; ///< a tie counts half; nothing unless just two classes occur
};

struct Predictions {
  /// For each of this rank's rows: the log odds of the second class. With more classes, a score
  /// for each of them, row after row.
  HostVector<double> scores;
  std::optional<Metrics> metrics; ///< if there are rows with labels

  /// Of each class, for one of this rank's rows. `result` needs an element for each class.
  void probabilities(std::int64_t row, std::span<double> result) const;
};

/// Trained weights, of which every rank has a copy. They never change.
class Model {
public:
  struct Data; ///< opaque
  explicit Model(std::shared_ptr<const Data> data);

  static Model load(const Context& context, const std::string& path);
  /// From weights that were found elsewhere. All ranks must give the same.
  static Model from_weights(const Context& context, std::span<const double> weights,
                            double intercept = 0,
                            const std::array<std::string, 2>& classes = {"0", "1"});
  /// The same model for other ranks, such as this one alone. Not collective.
  Model with_context(const Context& context) const;
  /// Writes a safetensors file. Whatever was at `path` stays until the new file is complete.
  void save(const std::string& path) const;
  /// What `save` writes, on every rank, and the model of those bytes.
  std::string to_bytes() const;
  static Model from_bytes(const Context& context, std::string_view bytes);

  Predictions predict(const Dataset& data) const;
  /// Writes a line for each row: its class, and the probability of each, or of the second of two.
  /// Unlike `predict`, it never holds all the scores.
  std::optional<Metrics> write_predictions(const Dataset& data, const std::string& path,
                                           TableFormat format = TableFormat::csv) const;

  /// One for each feature, in its own units. With more than two classes, those of each class in
  /// turn.
  HostVector<const double> weights() const;
  /// One, or with more than two classes one for each.
  HostVector<const double> intercepts() const;
  /// Numbers from the smallest, or words in their order.
  const std::vector<std::string>& classes() const;
  /// Such as "age" and "colour=red". Without a header, they are numbers.
  std::vector<std::string> feature_names() const;
  /// The intercepts, and then each feature's weights, in the order of the file's columns.
  std::vector<std::pair<std::string, std::vector<double>>> weights_by_name() const;
  /// Writes those as a table for people.
  void write_weights(const std::string& path, TableFormat format = TableFormat::csv) const;
  /// Completes `options`, so that further samples are read as those of training were.
  SampleOptions reading(SampleOptions options = {}) const;

  /// Of the weights and the intercept.
  std::string checksum() const;

private:
  friend const Data& data_of(const Model& model) { return *model.data_; }

  std::shared_ptr<const Data> data_;
};

} // namespace talus::logreg
