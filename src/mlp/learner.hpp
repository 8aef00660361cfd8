#pragma once

#include "mlp/schema.hpp"
#include "network/fused/fused.hpp"
#include "network/layerwise/layerwise.hpp"

#include <talus/mlp/model.hpp>
#include <talus/train/assessment.hpp>

namespace talus::mlp {

/// A network joined to a Schema: it chooses the passes, describes their batches, and keeps the
/// score.
class Learner {
public:
  /// Evaluation takes this many rows at a time, or a batch if that is more.
  static constexpr std::int64_t least_capacity = 512;

  /// Whether fused passes suit this rank, for so many `rows` at a time.
  static bool would_fuse(const Context& context, const Schema& schema, std::int64_t rows);

  /// Training takes up to `batch_rows` at a time. If it `fuses`, dense samples take fused passes,
  /// and the parameters are one bucket. It cannot with `derivatives`, which follow the outputs.
  Learner(const Context& context, Schema schema, std::int64_t batch_rows, bool fuses,
          const network::Parameters::Allocator& allocator, Derivatives derivatives = {});
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  const Schema& schema() const { return schema_; }
  const network::Parameters& parameters() const { return parameters_; }

  const Derivatives& derivatives() const { return derivatives_; }

  /// For other `batch_rows`. It clears the score.
  void reserve(std::int64_t batch_rows);
  void set_scaling(const Scaling& scaling);
  void set_ranges(network::Ranges ranges) { schema_.ranges = std::move(ranges); }
  void set_parameters(const std::vector<HostVector<float>>& layers) const;
  std::vector<HostVector<float>> copy_parameters() const;

  network::Batch batch_of(const DeviceSamples& samples, const network::BatchPlan& plan,
                          std::int64_t rows, const network::Dropout& dropout = {}) const;
  /// It adds to the score, and gives `factor` times the gradient.
  network::RowLoss loss_of(const DeviceSamples& samples, float factor) const;
  /// Null if these `samples` go layer by layer.
  const network::Fused* fused_for(const DeviceSamples& samples) const;
  /// For those that do. The first call allocates.
  const network::Layerwise& load(const DeviceSamples& samples, const network::Batch& batch,
                                 bool trains, blas::Rounding rounding = blas::Rounding::none);

  /// Runs forward over the samples `rows`, and scores them if they have targets. Their
  /// outputs go to `outputs`, unless that is empty.
  void infer(const DeviceSamples& samples, Range rows, const HostMatrix<float>& outputs = {});

  /// Over the `samples` of all ranks. It leaves the score as it is. Collective.
  Assessment assess(DeviceSamples samples);

  /// This rank's sums since they were last taken: of the loss as the network sees it, of right
  /// answers, and under the squared loss of each output's loss. If any is a logarithm, the squared
  /// errors of the quantities follow.
  std::vector<double> take_score() const;
  std::size_t score_length() const {
    return 2 + (schema_.classes.empty() ? schema_.target_width() : 0) +
           schema_.scaling.targets.floor.size();
  }
  /// From the score of all ranks. It is in the labels' own units, but the loss has any logarithms.
  Metrics metrics(const std::vector<double>& score, const LabelSummary& labels) const;

private:
  Context context_;
  Schema schema_;
  Derivatives derivatives_;
  bool fuses_;
  std::int64_t capacity_ = 0;
  network::Backend backend_;
  network::Parameters parameters_;
  std::optional<network::Fused> fused_;
  std::optional<network::Layerwise> layerwise_;
  network::SparseInput inputs_; // without samples; dense ones need only its scaling
  network::Standardization targets_;
  Matrix<float> outputs_; // of fused passes
  Matrix<double> totals_;
  HostMatrix<double> host_totals_;
};

} // namespace talus::mlp
