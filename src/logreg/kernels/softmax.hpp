#pragma once

#include "logreg/kernels/sparse_times_dense.hpp"

namespace talus::logreg {

/// The multinomial loss of some rows, whose labels are class numbers. It takes them in batches,
/// whose scores need little more memory than the weights do.
class Softmax {
public:
  /// Over the rows, with their weights.
  struct Sums {
    double loss = 0;
    double correct = 0; ///< unweighted
  };

  /// For points with `columns` weights for each class.
  Softmax(const Context& context, const Dataset& rows, std::int64_t columns, int classes);

  const DeviceRows& rows() const { return rows_; }

  Range batch_from(std::int64_t row) const {
    return {row, std::min(rows_.count, row + scores_.extent_int(0))};
  }

  /// Columns that `point` lacks count as zeros. It must stay as it is while rows are scored.
  void set_point(const Vector<const double>& point);
  /// Rows x classes, valid until the next call. The `batch` must be a `batch_from` the end of
  /// another.
  Matrix<double> score(Range batch) const;
  /// Follows `score`, adds to `sums`, and replaces each score with the derivative of the loss by
  /// it. The loss is not finite if a score is not.
  void settle(Range batch, Sums& sums) const;
  /// Over all rows.
  Sums measure(const Vector<const double>& point);

private:
  Context context_;
  DeviceRows rows_;
  Vector<const double> point_;
  Matrix<double> by_column_; ///< columns x classes, so that a row's classes share each load
  Matrix<double> scores_;
  std::vector<SparseTimesDense> batches_; ///< if the rows are sparse
};

} // namespace talus::logreg
