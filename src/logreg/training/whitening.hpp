#pragma once

#include <talus/core/views.hpp>

#include <Eigen/Core>

namespace talus::logreg {

/// Solves with a small dense matrix, on some elements of each block of a point.
class Whitening {
public:
  Whitening(const ExecutionSpace& space, const std::vector<std::int64_t>& places,
            std::int64_t block_length, int blocks);

  /// It must be positive definite, up to rounding.
  void set_matrix(Eigen::MatrixXd matrix);
  void solve_in(const Vector<double>& point) const;

private:
  ExecutionSpace space_;
  Vector<const std::int64_t> places_;
  std::int64_t block_length_;
  // The inverse is the product of a triangle and its transpose, so rounding leaves it definite.
  Vector<const double> triangle_;
  Vector<const double> transpose_;
  Vector<double> gathered_;
  Vector<double> halfway_;
};

} // namespace talus::logreg
