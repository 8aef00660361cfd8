#pragma once

#include "core/util/range.hpp"
#include "mlp/kernels.hpp"
#include "mlp/model_data.hpp"

#include <talus/mlp/model.hpp>

namespace talus::mlp {

/// A Network joined to a Schema: it loads batches, applies the loss, and keeps the score.
class Learner {
public:
  /// Evaluation takes this many rows at a time, or a batch if that is more.
  static constexpr std::int64_t least_capacity = 512;

  Learner(const Context& context, Schema schema, std::int64_t batch_rows,
          const Network::Allocator& allocator);

  const Schema& schema() const { return schema_; }
  const Network& network() const { return network_; }

  void set_scaling(const InputScaling& scaling);
  void set_parameters(const std::vector<HostVector<float>>& layers) const;
  std::vector<HostVector<float>> copy_parameters() const;

  void load_batch(const DeviceSamples& samples, const BatchPlan& plan, std::int64_t rows);
  /// After a forward pass: adds to the score, and sets the last deltas.
  void apply_loss(float weight) const;

  /// Runs forward over the samples `rows`, and scores them if they have targets. Their
  /// outputs go to `outputs`, unless that is empty.
  void infer(const DeviceSamples& samples, Range rows, const HostMatrix<float>& outputs = {});

  /// This rank's sums of the loss and of right answers, since they were last taken.
  std::array<double, 2> take_score() const;
  Metrics metrics(std::array<double, 2> score, std::int64_t samples) const;

private:
  Context context_;
  Schema schema_;
  std::int64_t capacity_;
  Network network_;
  Standardization standardization_;
  Matrix<float> targets_;
  Matrix<double> totals_;
  HostMatrix<double> host_totals_;
};

} // namespace talus::mlp
