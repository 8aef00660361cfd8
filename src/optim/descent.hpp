#pragma once

#include "optim/l1_penalty.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace talus::optim {

/// `points` holds one point, or two end to end. Writes the gradient at the first, and returns the
/// value at the last. Only the value includes an L1Penalty. If it throws, it has written nothing.
using Objective =
    std::function<double(const Vector<const double>& points, const Vector<double>& gradient)>;

struct DescentState {
  Vector<double> vectors; ///< end to end
  std::vector<double> scalars;
  double value = 0;
  int iteration = 0;
  /// Of L-BFGS: for how many iterations in a row the gradient has been within the tolerance.
  int calm_iterations = 0;
  bool started = false;
  bool converged = false; ///< or stalled

  /// Whether L-BFGS has ended because it finds no lower point, though the gradient is large.
  bool stalled() const { return converged && calm_iterations == 0; }

  /// One that shares no memory.
  DescentState copy(const ExecutionSpace& space) const;
};

/// Minimises a smooth convex function, plus an L1Penalty, by its full gradients. Once started, it
/// always knows the value at its point, so reports cost no evaluation.
class Descent {
public:
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  virtual ~Descent() = default;

  /// Replaces zero as the start point.
  void set_start(const Vector<const double>& point);
  /// Evaluates the start point, unless that is done.
  void start(const Objective& objective);
  /// Returns the step that it took, which is 0 if it finds no lower point. If `objective` throws,
  /// the step can be tried again.
  double step(const Objective& objective);

  /// From the latest step: the logarithm of the factor by which the gradient must still fall.
  virtual std::optional<double> distance() const { return std::nullopt; }

  Vector<const double> point() const { return vector(point_slot); }
  const DescentState& state() const { return now; }
  /// Throws an Error unless `state` has this method's shape.
  void restore(const DescentState& state);

protected:
  // The slot before the point can hold a second one for the same evaluation.
  static constexpr int gradient_slot = 0;
  static constexpr int spare_slot = 1;
  static constexpr int point_slot = 2;
  static constexpr int common_slots = 3;

  Descent(const ExecutionSpace& space, std::int64_t length, int slots, int scalars, L1Penalty l1);

  /// `count` consecutive vectors.
  Vector<double> vector(int slot, int count = 1) const;
  virtual void begin(const Objective& /*objective*/) {}
  virtual double advance(const Objective& objective) = 0;

  ExecutionSpace space;
  DescentState now;
  L1Penalty l1;

private:
  std::int64_t length_;
};

/// The step of an iteration, counted from 0.
using StepSizes = std::function<double(int)>;

std::unique_ptr<Descent> make_gradient_descent(const ExecutionSpace& space, std::int64_t length,
                                               StepSizes steps, L1Penalty l1);
std::unique_ptr<Descent> make_nesterov(const ExecutionSpace& space, std::int64_t length,
                                       StepSizes steps, L1Penalty l1);

/// What L-BFGS is told about the shape of the objective.
class Preconditioner {
public:
  virtual ~Preconditioner() = default;

  /// Adapts to a point where the objective has this `value`, whatever came before.
  virtual void follow(double value) = 0;
  /// Multiplies by a guess at the inverse Hessian. `result` may be `x`.
  virtual void apply(const Vector<double>& result, const Vector<const double>& x) const = 0;
  /// About the most that the objective can still fall at a point with this `gradient`. It may
  /// overwrite `scratch`.
  virtual double gap(const Vector<const double>& gradient, const Vector<double>& scratch) const = 0;
};

struct Tolerances {
  /// It has converged once the gradient is this share of that at zero, as the preconditioner
  /// measures it, and either the gap is small or further iterations show nothing more to gain.
  double gradient;
  /// It has also converged once the gap is at most this share of the objective.
  double gap;
};

std::unique_ptr<Descent> make_lbfgs(const ExecutionSpace& space, std::int64_t length,
                                    std::unique_ptr<Preconditioner> preconditioner,
                                    Tolerances tolerances, L1Penalty l1);

} // namespace talus::optim
