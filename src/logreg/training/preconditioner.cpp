#include "logreg/training/preconditioner.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/vectors.hpp"

#include <algorithm>
#include <cmath>

namespace talus::logreg {
namespace {

/// Powers of two hide how the rank count rounded the sums.
double inverse_of(double curvature) {
  return std::isnormal(curvature) ? std::exp2(-std::round(std::log2(curvature))) : 1;
}

/// Column j is centred by taking away `shifts[j]` times the pivot, which is the intercept's column
/// of ones or else the column that is nearest to a constant. With T for that change of variables,
/// the guess at the inverse Hessian is T diag(scales) T', for each block of a point.
class ColumnScaling final : public optim::Preconditioner {
public:
  ColumnScaling(const ExecutionSpace& space, const FeatureSizes& sizes, double lambda,
                bool intercept)
      : space_(space), least_curvature_(2 * std::max(lambda, 1 / static_cast<double>(sizes.rows))) {
    // Frequencies are left alone: evening those out too slows L-BFGS down on categories.
    std::vector<double> scales(sizes.squares.size());
    for (std::size_t j = 0; j < scales.size(); ++j)
      scales[j] =
          inverse_of(steepest * sizes.squares[j] / std::max(1.0, sizes.nonzeros[j]) + 2 * lambda);
    if (sizes.offsets.size() > (intercept ? 0 : 1))
      centre(sizes.offsets, lambda, intercept, scales);
    scales_ = copy_to_device(space, "talus::logreg::scales", scales);
  }

  void apply(const Vector<double>& result, const Vector<const double>& x) const override {
    for (std::size_t first = 0; first < x.size(); first += scales_.size())
      apply_to_block(part_of(result, first, scales_.size()), part_of(x, first, scales_.size()));
  }

  double gap(const Vector<const double>& gradient, const Vector<double>& scratch) const override {
    double sum = 0;
    for (std::size_t first = 0; first < gradient.size(); first += scales_.size())
      sum += gap_of_block(part_of(gradient, first, scales_.size()),
                          part_of(scratch, first, scales_.size()));
    return sum;
  }

private:
  void apply_to_block(const Vector<double>& result, const Vector<const double>& x) const {
    if (shifts_.size() == 0) {
      multiply(space_, result, scales_, x);
      return;
    }
    combine(space_, result, 1, x, -dot(space_, pivot_, x), shifts_);
    multiply(space_, result, scales_, result);
    combine(space_, result, 1, result, -dot(space_, shifts_, result), pivot_);
  }

  // The bound of a strongly convex function. A penalty below the default counts as the default, or
  // no gradient would ever be small enough. The pivot's own direction is far from flat.
  double gap_of_block(const Vector<const double>& gradient, const Vector<double>& scratch) const {
    Vector<const double> centred = gradient;
    if (shifts_.size() > 0) {
      const double along_pivot = dot(space_, pivot_, gradient);
      combine(space_, scratch, 1, gradient, -along_pivot, shifts_);
      combine(space_, scratch, 1, scratch, -along_pivot, pivot_);
      centred = scratch;
    }
    return dot(space_, centred, centred) / (2 * least_curvature_);
  }

  void centre(const std::vector<OffsetColumn>& offsets, double lambda, bool intercept,
              std::vector<double>& scales) {
    const OffsetColumn pivot = intercept ? OffsetColumn{scales.size() - 1, 1, 0}
                                         : std::ranges::min(offsets, {}, [](const OffsetColumn& c) {
                                             return c.variance / (c.mean * c.mean);
                                           });
    const double pivot_curvature = intercept ? 0 : steepest * pivot.variance + 2 * lambda;
    std::vector<double> shifts(scales.size());
    for (const auto& [column, mean, variance] : offsets)
      if (column != pivot.column) {
        const double shift = shifts[column] = mean / pivot.mean;
        scales[column] =
            inverse_of(steepest * variance + std::max(2 * lambda, rounding * mean * mean) +
                       shift * shift * pivot_curvature);
      }
    shifts_ = copy_to_device(space_, "talus::logreg::shifts", shifts);
    std::vector<double> unit(scales.size());
    unit[pivot.column] = 1;
    pivot_ = copy_to_device(space_, "talus::logreg::pivot", unit);
  }

  /// What is left of a constant column after centring is rounding, which must not be magnified.
  static constexpr double rounding = 1e-20;

  ExecutionSpace space_;
  double least_curvature_;
  Vector<const double> scales_;
  Vector<const double> shifts_; // empty if nothing is centred
  Vector<const double> pivot_;  // a unit vector
};

} // namespace

std::unique_ptr<const optim::Preconditioner> make_preconditioner(const ExecutionSpace& space,
                                                                 const FeatureSizes& sizes,
                                                                 double lambda, bool intercept) {
  return std::make_unique<ColumnScaling>(space, sizes, lambda, intercept);
}

} // namespace talus::logreg
