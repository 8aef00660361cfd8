#include "logreg/training/preconditioner.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/vectors.hpp"
#include "logreg/training/whitening.hpp"

#include <algorithm>
#include <cmath>

namespace talus::logreg {
namespace {

/// Column j is centred by taking away `shifts[j]` times the pivot, which is the intercept's column
/// of ones or else the column that is nearest to a constant. With T for that change of variables,
/// the guess at the inverse Hessian is T (curvature squares + penalties)^-1 T', for each block of a
/// point.
class MeanHessian final : public optim::Preconditioner {
public:
  MeanHessian(const ExecutionSpace& space, const FeatureSizes& sizes, double lambda, bool intercept,
              int classes)
      : space_(space), classes_(classes), lambda_(lambda),
        least_curvature_(2 * std::max(lambda, 1 / static_cast<double>(sizes.rows))),
        squares_(sizes.squares), penalties_(squares_.size(), 2 * lambda) {
    for (double& square : squares_)
      square /= static_cast<double>(sizes.rows);
    penalties_.back() = 0;
    std::vector<double> shifts(squares_.size());
    std::size_t pivot = squares_.size() - 1;
    if (sizes.offsets.size() > (intercept ? 0 : 1))
      pivot = centre(sizes, intercept, shifts);
    if (!sizes.frequent.columns.empty())
      couple(sizes.frequent, intercept, shifts, pivot);
  }

  // Rows that are predicted well add little curvature, and little loss. Powers of two keep the
  // changes rare, and hide how the ranks have rounded the value.
  void follow(double value) override {
    const double share = std::clamp(value / std::log(classes_), 0x1p-30, 1.0);
    const double curvature = (classes_ > 2 ? 1.0 / classes_ : steepest) *
                             (std::isnan(share) ? 1 : std::exp2(std::round(std::log2(share))));
    if (std::exchange(curvature_, curvature) == curvature)
      return;
    std::vector<double> scales(squares_.size());
    for (std::size_t j = 0; j < scales.size(); ++j) {
      const double diagonal = curvature * squares_[j] + penalties_[j];
      scales[j] = std::isnormal(diagonal) ? 1 / diagonal : 1;
    }
    for (const std::int64_t column : coupled_)
      scales[column] = 1;
    scales_ = copy_to_device(space_, "talus::logreg::scales", scales);
    if (whitening_)
      whitening_->set_matrix(curvature * coupled_squares_ + coupled_penalties_);
  }

  void apply(const Vector<double>& result, const Vector<const double>& x) const override {
    const std::size_t length = squares_.size();
    for (std::size_t first = 0; first < x.size(); first += length) {
      const Vector<double> block = part_of(result, first, length);
      Vector<const double> centred = part_of(x, first, length);
      if (shifts_.size() > 0) {
        combine(space_, block, 1, centred, -dot(space_, pivot_, centred), shifts_);
        centred = block;
      }
      multiply(space_, block, scales_, centred);
    }
    if (whitening_)
      whitening_->solve_in(result);
    for (std::size_t first = 0; first < x.size() && shifts_.size() > 0; first += length) {
      const Vector<double> block = part_of(result, first, length);
      combine(space_, block, 1, block, -dot(space_, shifts_, block), pivot_);
    }
  }

  double gap(const Vector<const double>& gradient, const Vector<double>& scratch) const override {
    double sum = 0;
    for (std::size_t first = 0; first < gradient.size(); first += squares_.size())
      sum += gap_of_block(part_of(gradient, first, squares_.size()),
                          part_of(scratch, first, squares_.size()));
    return sum;
  }

private:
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

  /// Returns the pivot, which is a frequent column if there are any.
  std::size_t centre(const FeatureSizes& sizes, bool intercept, std::vector<double>& shifts) {
    const auto unfitness = [&](const OffsetColumn& offset) {
      return std::pair(std::ranges::count(sizes.frequent.columns, offset.column) == 0,
                       offset.variance / (offset.mean * offset.mean));
    };
    const OffsetColumn pivot = intercept ? OffsetColumn{squares_.size() - 1, 1, 0}
                                         : std::ranges::min(sizes.offsets, {}, unfitness);
    for (const auto& [column, mean, variance] : sizes.offsets)
      if (column != pivot.column) {
        const double shift = shifts[column] = mean / pivot.mean;
        squares_[column] = variance + shift * shift * pivot.variance + rounding * mean * mean;
        penalties_[column] += shift * shift * penalties_[pivot.column];
      }
    shifts_ = copy_to_device(space_, "talus::logreg::shifts", shifts);
    std::vector<double> unit(squares_.size());
    unit[pivot.column] = 1;
    pivot_ = copy_to_device(space_, "talus::logreg::pivot", unit);
    return pivot.column;
  }

  void couple(const FrequentColumns& frequent, bool intercept, const std::vector<double>& shifts,
              std::size_t pivot) {
    coupled_.assign(frequent.columns.begin(), frequent.columns.end());
    coupled_.push_back(std::ssize(squares_) - 1);
    const Eigen::Index size = std::ssize(coupled_);
    const Eigen::Index ones = size - 1;
    const Eigen::Index place = std::ranges::find(coupled_, pivot) - coupled_.begin();
    Eigen::VectorXd origins = Eigen::VectorXd::Ones(size);
    std::ranges::copy(frequent.origins, origins.data());
    Eigen::VectorXd moves(size);
    for (Eigen::Index k = 0; k < size; ++k)
      moves[k] = shifts[coupled_[k]];

    // A centred column is its rest, less a multiple of the pivot's, plus what is left of its
    // origin.
    Eigen::MatrixXd products =
        Eigen::Map<const Eigen::MatrixXd>(frequent.products.data(), size, size);
    Eigen::VectorXd constants = origins - moves * origins[place];
    constants[ones] = 0;
    for (int side = 0; side < 2; ++side) {
      if (place != ones)
        products -= moves * Eigen::RowVectorXd(products.row(place));
      products += constants * Eigen::RowVectorXd(products.row(ones));
      products.transposeInPlace();
    }
    for (Eigen::Index k = 0; k < size; ++k) { // a sample may miss what is rare
      const double square = squares_[coupled_[k]];
      products(k, k) = std::max(products(k, k), square / 2) +
                       (frequent.sampled_rows > 0 ? square / frequent.sampled_rows : 0);
    }

    coupled_penalties_ = 2 * lambda_ * Eigen::MatrixXd::Identity(size, size);
    coupled_penalties_(place, place) = coupled_penalties_(ones, ones) = 0;
    moves[place] = -1;
    coupled_penalties_ += penalties_[pivot] * moves * moves.transpose();
    if (!intercept) { // which then never moves
      products.row(ones).head(ones).setZero();
      products.col(ones).head(ones).setZero();
    }
    coupled_squares_ = std::move(products);
    whitening_.emplace(space_, coupled_, std::ssize(squares_), classes_ > 2 ? classes_ : 1);
  }

  /// What is left of a constant column after centring is rounding, which must not be magnified.
  static constexpr double rounding = 1e-20;

  ExecutionSpace space_;
  int classes_;
  double lambda_;
  double least_curvature_;
  double curvature_ = 0; ///< of the mean row's loss
  // The two parts of the diagonal, and of the matrix of the columns that are `coupled_`.
  std::vector<double> squares_;
  std::vector<double> penalties_;
  std::vector<std::int64_t> coupled_;
  Eigen::MatrixXd coupled_squares_;
  Eigen::MatrixXd coupled_penalties_;
  std::optional<Whitening> whitening_;
  Vector<const double> scales_;
  Vector<const double> shifts_; // empty if nothing is centred
  Vector<const double> pivot_;  // a unit vector
};

} // namespace

std::unique_ptr<optim::Preconditioner> make_preconditioner(const ExecutionSpace& space,
                                                           const FeatureSizes& sizes, double lambda,
                                                           bool intercept, int classes) {
  return std::make_unique<MeanHessian>(space, sizes, lambda, intercept, classes);
}

} // namespace talus::logreg
