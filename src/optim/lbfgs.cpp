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
class Lbfgs final : public Descent {
public:
  Lbfgs(const ExecutionSpace& space, std::int64_t length,
        std::unique_ptr<const Preconditioner> preconditioner, double tolerance, int history)
      : Descent(space, length, pair_slots + 2 * history, curvatures + history),
        preconditioner_(std::move(preconditioner)), tolerance_(tolerance), history_(history),
        products_("talus::optim::products", history + 2) {}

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

  /// Overwrites the spare vector.
  double squared_norm(const Vector<const double>& gradient) const {
    preconditioner_->apply(vector(spare_slot), gradient);
    return dot(space, vector(spare_slot), gradient);
  }

  void begin() override {
    const double norm = now.scalars[first_norm] = std::sqrt(squared_norm(vector(gradient_slot)));
    now.converged = norm == 0;
    now.calm_iterations = now.converged ? 1 : 0;
    now.scalars[hessian_scale] = now.converged ? 0 : 1 / norm;
  }

  double advance(const Objective& objective) override {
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
    const double share = std::sqrt(squared_norm(vector(gradient_slot))) / now.scalars[first_norm];
    now.calm_iterations =
        share > std::max(tolerance_, stuck ? rounding_limit : 0) ? 0 : now.calm_iterations + 1;
    now.converged = stuck || now.calm_iterations >= calm_enough ||
                    (now.calm_iterations > 0 &&
                     preconditioner_->gap(vector(gradient_slot), vector(spare_slot)) <=
                         std::sqrt(tolerance_) * now.value);
  }

  void find_direction() {
    const Vector<double> direction = vector(direction_slot);
    const auto made = static_cast<int>(now.scalars[pairs_made]);
    const int oldest = std::max(0, made - history_);
    const double* zero = products_.data() + history_;
    const Vector<double> excess = part_of(products_, history_ + 1, 1);
    scale(space, direction, -1, vector(gradient_slot));
    for (int pair = made - 1; pair >= oldest; --pair) {
      const Vector<double> share = part_of(products_, pair - oldest, 1);
      start_dot(space, share, move(pair), direction);
      add_multiple(space, direction, {zero, share.data(), curvature(pair)}, change(pair));
    }
    preconditioner_->apply(direction, direction);
    scale(space, direction, now.scalars[hessian_scale], direction);
    for (int pair = oldest; pair < made; ++pair) {
      start_dot(space, excess, change(pair), direction);
      add_multiple(space, direction,
                   {products_.data() + (pair - oldest), excess.data(), curvature(pair)},
                   move(pair));
    }
  }

  /// Backtracks to a lower point, and leaves it in the spare vector. 0 if there is none.
  double search_line(const Objective& objective) {
    constexpr int most_trials = 20;
    const Vector<double> direction = vector(direction_slot);
    const Vector<double> trial_gradient = vector(trial_gradient_slot);
    const double slope = dot(space, vector(gradient_slot), direction);
    double step = 1;
    for (int trial = 0; trial < most_trials && slope < 0; ++trial) {
      combine(space, vector(spare_slot), 1, point(), step, direction);
      const double value = objective(vector(spare_slot), trial_gradient);
      const double gain = now.value - value;
      // Near the optimum, rounding hides the gain, but a convex function that still falls has
      // fallen.
      if (std::isfinite(value) &&
          (gain >= -1e-4 * step * slope || dot(space, trial_gradient, direction) <= 0)) {
        now.value = value;
        return step;
      }
      const double parabola_minimum = step * slope / (2 * (gain + step * slope));
      step *= std::isfinite(parabola_minimum) ? std::clamp(parabola_minimum, 0.1, 0.5) : 0.1;
    }
    return 0;
  }

  void accept(double step) {
    const Vector<double> gradient = vector(gradient_slot);
    const Vector<double> direction = vector(direction_slot);
    scale(space, vector(point_slot), 1, vector(spare_slot));
    combine(space, gradient, 1, vector(trial_gradient_slot), -1, gradient); // y, for now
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
  }

  std::unique_ptr<const Preconditioner> preconditioner_;
  double tolerance_;
  int history_;
  Vector<double> products_; ///< of the recursion: one for each pair, a zero, and the latest
};

} // namespace

std::unique_ptr<Descent> make_lbfgs(const ExecutionSpace& space, std::int64_t length,
                                    std::unique_ptr<const Preconditioner> preconditioner,
                                    double tolerance) {
  return std::make_unique<Lbfgs>(space, length, std::move(preconditioner), tolerance,
                                 history_for(length));
}

} // namespace talus::optim
