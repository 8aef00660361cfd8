#pragma once

#include "network/fused/pass.hpp"

namespace talus::network {

/// The passes of a small chain of layers on dense rows. Each is one launch, and does not wait for
/// it.
class Fused {
public:
  /// Whether they would beat a matrix product for each layer, on batches of so many `rows`.
  static bool suits(const Backend& backend, const Graph& graph, std::int64_t rows);

  /// The `parameters` lie as `lay_out` says, and so will their `gradient`. Training takes up to
  /// `batch_rows` at a time.
  Fused(const Backend& backend, const Graph& graph, Vector<const float> parameters,
        Vector<float> gradient, std::int64_t batch_rows);

  /// Applies the `loss`, and fills the batch's rows of `outputs` unless that is empty.
  void infer(const Batch& batch, const RowLoss& loss, const Matrix<float>& outputs) const;

  /// Applies the `loss`. Its gradient is then the sum of `gradient` and the rows of the result.
  Matrix<const float> find_gradient(const Batch& batch, const RowLoss& loss) const;

private:
  /// For a pass that takes so many `products` with each weight.
  int parts_for(std::int64_t rows, int products) const;
  Pass pass_of(const Batch& batch, const RowLoss& loss, int products) const;
  void run(const Pass& pass) const;

  Backend backend_;
  Layout layout_;
  Vector<const Step> steps_;
  Vector<const float> parameters_;
  Vector<float> gradient_;
  Matrix<float> terms_;
  Matrix<float> workspaces_;
};

} // namespace talus::network
