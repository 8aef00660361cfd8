#include "optim/descent.hpp"

#include "core/kokkos/vectors.hpp"

#include <algorithm>
#include <cmath>

namespace talus::optim {
namespace {

/// A long history saves many evaluations, and costs little while it fits the cache.
int history_for(std::size_t length) {
  return static_cast<int>(std::clamp<std::size_t>((std::size_t{1} << 17) / length, 10, 100));
}

/// Keeps the last pairs of a move s and the change y of the gradient that it brought.
///
/// With an L1 penalty it is orthant-wise, much as OWL-QN (Andrew and Gao, 2007): it follows the
/// shortest subgradient, and a weight that would change its sign stops at 0. But only weights at 0
/// are held to the subgradient's sign, and y leaves out the weights that stayed there, so that the
/// pairs describe the free weights alone.
class Lbfgs final : public Descent {
public:
  Lbfgs(const ExecutionSpace& space, std::int64_t length,
        std::unique_ptr<Preconditioner> preconditioner, Tolerances tolerances, int history,
        L1Penalty l1)
      : Descent(space, length, pair_slots + 2 * history + (l1.strength > 0 ? 2 : 0),
                curvatures + history, l1),
        preconditioner_(std::move(preconditioner)), tolerances_(tolerances), history_(history),
        products_("talus::optim::products", 2 * history + 1) {}

  std::optional<double> distance() const override { return distance_; }

private:
  static constexpr int direction_slot = common_slots;
  static constexpr int trial_gradient_slot = common_slots + 1;
  static constexpr int pair_slots = common_slots + 2;
  // Places among the scalars.
  static constexpr int first_norm = 0;
  static constexpr int hessian_scale = 1;
  static constexpr int pairs_made = 2;
  static constexpr int curvatures = 3;

  Vector<double> move(int pair) const { return vector(pair_slots + 2 * (pair % history_)); }
  Vector<double> change(int pair) const { return vector(pair_slots + 2 * (pair % history_) + 1); }
  double& curvature(int pair) { return now.scalars[curvatures + pair % history_]; }

  // Without an L1 penalty, these are the gradient and the direction themselves.
  Vector<double> subgradient() const {
    return vector(l1.strength > 0 ? pair_slots + 2 * history_ : gradient_slot);
  }
  /// From the point to the trial point, for a step of 1.
  Vector<double> path() const {
    return vector(l1.strength > 0 ? pair_slots + 2 * history_ + 1 : direction_slot);
  }

  /// Overwrites the spare vector.
  double squared_norm(const Vector<const double>& gradient) const {
    preconditioner_->apply(vector(spare_slot), gradient);
    return dot(space, vector(spare_slot), gradient);
  }

  void begin(const Objective& objective) override {
    const bool is_warm = dot(space, point(), point()) > 0;
    preconditioner_->follow(now.value);
    double norm_at_zero = 0;
    if (is_warm) { // the gradient of a good start is no measure for the tolerance
      Kokkos::deep_copy(space, vector(direction_slot), 0.0);
      objective(vector(direction_slot), vector(trial_gradient_slot));
      norm_at_zero = std::sqrt(squared_norm(vector(trial_gradient_slot)));
    }
    l1.subgradient(space, subgradient(), point(), vector(gradient_slot));
    const double norm = now.scalars[first_norm] =
        std::max(norm_at_zero, std::sqrt(squared_norm(vector(gradient_slot))));
    now.converged = squared_norm(subgradient()) == 0;
    now.calm_iterations = now.converged ? 1 : 0;
    now.scalars[hessian_scale] = now.converged ? 0 : 1 / std::max(1.0, norm);
  }

  double advance(const Objective& objective) override {
    preconditioner_->follow(now.value);
    find_direction();
    double step = search_line(objective);
    if (step == 0 && std::exchange(now.scalars[pairs_made], 0) > 0) { // the history may mislead
      find_direction();
      step = search_line(objective);
    }
    if (step > 0)
      accept(step);
    judge_convergence(step == 0);
    return step;
  }

  // A small gradient proves nothing if two large columns nearly cancel, as a start and an end time
  // do. The gap does, but in such units rounding may keep it large at the optimum.
  void judge_convergence(bool stuck) {
    constexpr int calm_enough = 20;
    constexpr double rounding_limit = 1e-6; // of a line search
    const double share = std::sqrt(squared_norm(subgradient())) / now.scalars[first_norm];
    const double gap = preconditioner_->gap(subgradient(), vector(spare_slot)) / now.value;
    const bool is_settled = gap <= tolerances_.gap;
    const bool is_calm =
        is_settled || share <= std::max(tolerances_.gradient, stuck ? rounding_limit : 0);
    now.calm_iterations = is_calm ? now.calm_iterations + 1 : 0;
    now.converged = stuck || is_settled || now.calm_iterations >= calm_enough ||
                    (is_calm && gap <= std::sqrt(tolerances_.gradient));
    distance_ = std::log(std::min(share / tolerances_.gradient, std::sqrt(gap / tolerances_.gap)));
  }

  void find_direction() {
    const Vector<double> direction = vector(direction_slot);
    const auto made = static_cast<int>(now.scalars[pairs_made]);
    const int oldest = std::max(0, made - history_);
    const auto share = [&](int pair) { return part_of(products_, pair - oldest, 1); };
    const auto excess = [&](int pair) { return part_of(products_, history_ + pair - oldest, 1); };
    const double* zero = products_.data() + products_.size() - 1;
    scale(space, direction, -1, subgradient());
    if (made > 0)
      start_dot(space, share(made - 1), move(made - 1), direction);
    for (int pair = made - 1; pair >= oldest; --pair) {
      const DifferenceOfQuotients factor{zero, share(pair).data(), curvature(pair)};
      if (pair > oldest)
        add_multiple_and_dot(space, direction, factor, change(pair), share(pair - 1),
                             move(pair - 1));
      else
        add_multiple(space, direction, factor, change(pair));
    }
    preconditioner_->apply(direction, direction);
    scale(space, direction, now.scalars[hessian_scale], direction);
    if (made > 0)
      start_dot(space, excess(oldest), change(oldest), direction);
    for (int pair = oldest; pair < made; ++pair) {
      const DifferenceOfQuotients factor{share(pair).data(), excess(pair).data(), curvature(pair)};
      if (pair + 1 < made)
        add_multiple_and_dot(space, direction, factor, move(pair), excess(pair + 1),
                             change(pair + 1));
      else
        add_multiple(space, direction, factor, move(pair));
    }
    l1.restrict_direction(space, direction, point(), subgradient());
  }

  /// Backtracks to a lower point, and leaves it in the spare vector. 0 if there is none.
  double search_line(const Objective& objective) {
    constexpr int most_trials = 20;
    const Vector<double> direction = vector(direction_slot);
    const Vector<double> trial_gradient = vector(trial_gradient_slot);
    double slope = dot(space, subgradient(), direction);
    double penalty_slope = 0;
    const bool descends = slope < 0;
    double step = 1;
    for (int trial = 0; trial < most_trials && descends; ++trial) {
      combine(space, vector(spare_slot), 1, point(), step, direction);
      if (l1.strength > 0) {
        l1.stop_at_zero(space, vector(spare_slot), point());
        combine(space, path(), 1, vector(spare_slot), -1, point());
        scale(space, path(), 1 / step, path());
        slope = dot(space, subgradient(), path());
        penalty_slope = slope - dot(space, vector(gradient_slot), path());
        if (slope >= 0) { // so many weights have stopped that the rest lead uphill
          step /= 4;
          continue;
        }
      }
      const double value = objective(vector(spare_slot), trial_gradient);
      const double gain = now.value - value;
      // Near the optimum, rounding hides the gain, but a convex function that still falls has
      // fallen.
      if (std::isfinite(value) && (gain >= -1e-4 * step * slope ||
                                   dot(space, trial_gradient, path()) + penalty_slope <= 0)) {
        now.value = value;
        return step;
      }
      const double parabola_minimum = step * slope / (2 * (gain + step * slope));
      step *= std::isfinite(parabola_minimum) ? std::clamp(parabola_minimum, 0.1, 0.5) : 0.1;
    }
    return 0;
  }

  void accept(double step) {
    preconditioner_->follow(now.value);
    const Vector<double> gradient = vector(gradient_slot);
    const Vector<double> direction = path();
    scale(space, vector(point_slot), 1, vector(spare_slot));
    combine(space, gradient, 1, vector(trial_gradient_slot), -1, gradient); // y, for now
    l1.clear_unmoved(space, gradient, direction);
    const double product = step * dot(space, direction, gradient);
    if (const double norm = squared_norm(gradient);
        std::isnormal(product) && product > 0 && std::isnormal(norm)) {
      const auto pair = static_cast<int>(now.scalars[pairs_made]++);
      scale(space, move(pair), step, direction);
      scale(space, change(pair), 1, gradient);
      curvature(pair) = product;
      now.scalars[hessian_scale] = product / norm;
    }
    scale(space, gradient, 1, vector(trial_gradient_slot));
    l1.subgradient(space, subgradient(), point(), gradient);
  }

  std::unique_ptr<Preconditioner> preconditioner_;
  Tolerances tolerances_;
  std::optional<double> distance_;
  int history_;
  Vector<double> products_; ///< of the recursion: two for each pair, and a zero
};

} // namespace

std::unique_ptr<Descent> make_lbfgs(const ExecutionSpace& space, std::int64_t length,
                                    std::unique_ptr<Preconditioner> preconditioner,
                                    Tolerances tolerances, L1Penalty l1) {
  return std::make_unique<Lbfgs>(space, length, std::move(preconditioner), tolerances,
                                 history_for(length), l1);
}

} // namespace talus::optim
