#pragma once

#include "network/layerwise/sparse_input.hpp"
#include "network/parts/parameters.hpp"

namespace talus::network {

/// The gradient of a sparse first layer. It gives the same bits in every run.
///
/// On a CPU, a thread takes a unit through all rows. On a GPU, the batch is first grouped by
/// feature, so that each weight has a lane.
class SparseGradient {
public:
  struct Entry {
    std::int32_t row;
    float value;
  };

  /// gradient = deltas^T inputs, given the sum of each column of `deltas`.
  void operator()(const Backend& backend, const SparseInput& input, const Matrix<float>& deltas,
                  const Matrix<float>& delta_sums, const Matrix<float>& gradient);

private:
  void group_by_feature(const ExecutionSpace& space, const SparseInput& input, std::int64_t rows);

  Vector<std::int64_t> counts_; ///< of each feature's entries, and then of all. 0 between batches
  Vector<Range> groups_;        ///< of each feature, in `entries_`
  Vector<Entry> entries_;
};

} // namespace talus::network
