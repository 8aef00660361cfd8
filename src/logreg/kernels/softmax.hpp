#pragma once

#include "logreg/kernels/rows.hpp"

namespace talus::logreg {

/// The multinomial loss of some rows, whose labels are class numbers.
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

  /// Rows x classes, valid until the next call. Columns that `point` lacks count as zeros.
  const Matrix<double>& score(const Vector<const double>& point);
  /// Follows `score`, and replaces each score with the derivative of the loss by it. The loss is
  /// not finite if a score is not.
  Sums settle() const;

private:
  Context context_;
  DeviceRows rows_;
  Matrix<double> by_column_; ///< columns x classes, so that a row's classes share each load
  Matrix<double> scores_;
};

} // namespace talus::logreg
