#pragma once

#include "core/util/range.hpp"
#include "mlp/schema.hpp"

#include <talus/mlp/model.hpp>
#include <talus/train/assessment.hpp>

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

  void set_scaling(const Scaling& scaling);
  void set_parameters(const std::vector<HostVector<float>>& layers) const;
  std::vector<HostVector<float>> copy_parameters() const;

  /// It fills in the samples of `dropout`.
  void load_batch(const DeviceSamples& samples, const BatchPlan& plan, std::int64_t rows,
                  Dropout dropout = {}, blas::Rounding rounding = blas::Rounding::none);
  /// After a forward pass: adds to the score, and sets the last deltas.
  void apply_loss(float factor) const;

  /// Runs forward over the samples `rows`, and scores them if they have targets. Their
  /// outputs go to `outputs`, unless that is empty.
  void infer(const DeviceSamples& samples, Range rows, const HostMatrix<float>& outputs = {});

  /// Over the `samples` of all ranks. It leaves the score as it is. Collective.
  Assessment assess(DeviceSamples samples);

  /// This rank's sums since they were last taken: of the loss as the network sees it, of right
  /// answers, and under the squared loss of each output's loss.
  std::vector<double> take_score() const;
  std::size_t score_length() const {
    return 2 + (schema_.classes.empty() ? schema_.target_width() : 0);
  }
  /// In the labels' own units, from the score of all ranks.
  Metrics metrics(const std::vector<double>& score, const LabelSummary& labels) const;

private:
  Context context_;
  Schema schema_;
  std::int64_t capacity_;
  Network network_;
  Standardization standardization_;
  BatchLabels labels_;
  Matrix<float> unit_scratch_; // for sparse inputs
  Matrix<double> totals_;
  HostMatrix<double> host_totals_;
};

} // namespace talus::mlp
