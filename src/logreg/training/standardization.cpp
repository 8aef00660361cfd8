#include "logreg/training/standardization.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/vectors.hpp"
#include "data/schema/encoding.hpp"
#include "train/moments.hpp"
#include "train/supervised.hpp"

#include <cmath>
#include <limits>

namespace talus::logreg {

// With an intercept, centring changes neither the objective nor the optimum. L-BFGS then needs far
// fewer iterations under L1 or with many classes, where the preconditioner's own is too little.
Standardization::Standardization(const Context& context, const Dataset& train,
                                 const Options& options, int blocks)
    : space_(context.space()) {
  const bool scales = options.standardize.value_or(true);
  centres_ = options.intercept &&
             (scales || (options.optimizer == Optimizer::lbfgs && (options.l1 > 0 || blocks > 1)));
  if (!scales && !centres_)
    return;
  const Communicator& comm = communicator_of(context);
  const data::Features features = data::features_of(train);
  // By default, a weight of 2 is the same as two rows in every respect.
  const HostMatrix<double> weights =
      options.standardize ? HostMatrix<double>()
                          : train::weigh_rows(comm, train, {}, ClassWeight::none).values;
  const train::ColumnStatistics statistics(comm, features, elements_of(weights));
  auto [means, variances] = statistics.moments();
  const std::vector<train::Support> supports =
      options.standardize ? std::vector<train::Support>() : statistics.supports();
  // A table stores its numbers as sparse rows only for the sake of its categories.
  const bool may_be_sparse = std::holds_alternative<SparseRows>(features) &&
                             (!train.encoding || train.encoding->roles.empty());
  const double rounding =
      static_cast<double>(comm.sum(train.rows())) * std::numeric_limits<double>::epsilon();
  for (std::size_t j = 0; j < means.size(); ++j) {
    const double deviation = std::sqrt(variances[j]);
    const bool is_constant = supports.empty()
                                 ? deviation <= rounding * std::abs(means[j])
                                 : supports[j].low == supports[j].high || deviation == 0;
    if (is_constant) { // which is of no use beside an intercept
      factors_.push_back(centres_ ? 0 : 1);
    } else if (!scales || (!supports.empty() && may_be_sparse && supports[j].nonzero_share < 0.5)) {
      factors_.push_back(1);
    } else if (!supports.empty() && supports[j].is_indicator) {
      factors_.push_back(1 / (supports[j].high - supports[j].low));
    } else {
      factors_.push_back(1 / deviation);
    }
  }
  variances_ = std::move(variances);
  means_ = centres_ ? std::move(means) : std::vector<double>(factors_.size());
  comm.on_root([&] {
    device_means_ = copy_to_device(space_, "talus::logreg::means", means_);
    device_factors_ = copy_to_device(space_, "talus::logreg::factors", factors_);
    points_ =
        zeros<Vector<double>>(space_, "talus::logreg::points", (factors_.size() + 1) * 2 * blocks);
    scalars_ = zeros<Vector<double>>(space_, "talus::logreg::scalars", 2);
  });
}

FeatureSizes Standardization::apply(FeatureSizes sizes) const {
  if (factors_.empty())
    return sizes;
  const auto rows = static_cast<double>(sizes.rows);
  for (std::size_t j = 0; j < factors_.size(); ++j)
    sizes.squares[j] =
        (centres_ ? rows * variances_[j] : sizes.squares[j]) * factors_[j] * factors_[j];
  auto& [columns, origins, products, sampled_rows] = sizes.frequent;
  for (std::size_t k = 0, width = columns.size() + 1; k < columns.size(); ++k) {
    const double factor = factors_[columns[k]];
    origins[k] = (origins[k] - means_[columns[k]]) * factor;
    for (std::size_t other = 0; other < width; ++other) {
      products[k * width + other] *= factor;
      products[other * width + k] *= factor;
    }
  }
  if (centres_)
    sizes.offsets.clear();
  for (auto& [column, mean, variance] : sizes.offsets) {
    mean *= factors_[column];
    variance *= factors_[column] * factors_[column];
  }
  return sizes;
}

Vector<const double> Standardization::to_model(const Vector<const double>& points) const {
  const std::size_t columns = factors_.size();
  if (columns == 0)
    return points;
  const Vector<double> product = part_of(scalars_, 0, 1);
  for (std::size_t first = 0; first < points.size(); first += columns + 1) {
    const Vector<double> weights = part_of(points_, first, columns);
    multiply(space_, weights, device_factors_, part_of(points, first, columns));
    start_dot(space_, product, device_means_, weights);
    combine(space_, part_of(points_, first + columns, 1), 1, part_of(points, first + columns, 1),
            -1, product);
  }
  return part_of(points_, 0, points.size());
}

std::vector<double> Standardization::from_model(std::vector<double> point) const {
  const std::size_t columns = factors_.size();
  for (std::size_t first = 0; first < point.size() && columns > 0; first += columns + 1)
    for (std::size_t j = 0; j < columns; ++j) {
      double& weight = point[first + j];
      point[first + columns] += means_[j] * weight;
      weight = factors_[j] > 0 ? weight / factors_[j] : 0;
    }
  return point;
}

void Standardization::pull_back(const Vector<double>& gradient) const {
  const std::size_t columns = factors_.size();
  for (std::size_t first = 0; first < gradient.size() && columns > 0; first += columns + 1) {
    const Vector<double> by_weights = part_of(gradient, first, columns);
    add_multiple(space_, by_weights, {scalars_.data() + 1, gradient.data() + first + columns, 1},
                 device_means_);
    multiply(space_, by_weights, device_factors_, by_weights);
  }
}

} // namespace talus::logreg
