#include "logreg/training/penalties.hpp"

#include "core/kokkos/vectors.hpp"

namespace talus::logreg {

Penalties::Penalties(const ExecutionSpace& space, const Setup& setup)
    : space_(space), columns_(setup.schema.columns()),
      mean_(1 / static_cast<double>(setup.sizes.rows)), lambda_(setup.options.lambda.value_or(0)),
      intercept_(setup.options.intercept), l1_(l1_penalty(setup.options, setup.schema)),
      scratch_(zeros<Vector<double>>(space, "talus::logreg::signs",
                                     l1_.strength > 0 ? setup.schema.point_length() : 0)) {}

double Penalties::value(const Vector<const double>& point) const {
  double squares = 0;
  for (std::size_t first = 0; first < point.size(); first += columns_ + 1)
    squares += dot(space_, part_of(point, first, columns_), part_of(point, first, columns_));
  return lambda_ * squares + (l1_.strength > 0 ? l1_.value(space_, point, scratch_) : 0);
}

void Penalties::complete(const Vector<double>& gradient, const Vector<const double>& point) const {
  for (std::size_t first = 0; first < gradient.size(); first += columns_ + 1) {
    const Vector<double> by_weights = part_of(gradient, first, columns_);
    const Vector<double> by_intercept = part_of(gradient, first + columns_, 1);
    combine(space_, by_weights, mean_, by_weights, 2 * lambda_, part_of(point, first, columns_));
    scale(space_, by_intercept, intercept_ ? mean_ : 0, by_intercept);
  }
}

} // namespace talus::logreg
