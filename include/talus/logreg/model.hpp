#pragma once

#include <talus/io/dataset.hpp>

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
  std::optional<double> auc; ///< a tie counts half; nothing if only one class occurs
};

struct Predictions {
  /// For each of this rank's rows: the log odds of the second class.
  HostVector<double> scores;
  std::optional<Metrics> metrics; ///< if there are rows with labels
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
  /// Writes a safetensors file. Whatever was at `path` stays until the new file is complete.
  void save(const std::string& path) const;

  Predictions predict(const Dataset& data) const;

  HostVector<const double> weights() const;
  double intercept() const;
  /// The smaller label, or the earlier word, and then the other.
  const std::array<std::string, 2>& classes() const;
  /// For `DatasetOptions::encoding`.
  std::shared_ptr<const Encoding> encoding() const;

  /// Of the weights and the intercept.
  std::string checksum() const;

private:
  std::shared_ptr<const Data> data_;
};

} // namespace talus::logreg
