#include "optim/descent.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/vectors.hpp"

#include <talus/core/error.hpp>

namespace talus::optim {
namespace {

class GradientDescent final : public Descent {
public:
  GradientDescent(const ExecutionSpace& space, std::int64_t length, StepSizes steps, L1Penalty l1)
      : Descent(space, length, common_slots, 0, l1), steps_(std::move(steps)) {}

private:
  double advance(const Objective& objective) override {
    const double step = steps_(now.iteration);
    combine(space, vector(spare_slot), 1, point(), -step, vector(gradient_slot));
    l1.shrink(space, vector(spare_slot), step);
    now.value = objective(vector(spare_slot), vector(gradient_slot));
    scale(space, vector(point_slot), 1, vector(spare_slot));
    return step;
  }

  StepSizes steps_;
};

/// With theta = 2 / (t + 2): z = (1 - theta) b + theta u; b' = z - step grad f(z); and
/// u' = b + (b' - b) / theta. One evaluation gives f(b') and the gradient at the next z.
class Nesterov final : public Descent {
public:
  Nesterov(const ExecutionSpace& space, std::int64_t length, StepSizes steps, L1Penalty l1)
      : Descent(space, length, common_slots + 1, 0, l1), steps_(std::move(steps)),
        next_(allocate<Vector<double>>(space, "talus::optim::next", 3 * length)) {}

private:
  void begin(const Objective& /*objective*/) override {
    for (const int slot : {spare_slot, common_slots})
      scale(space, vector(slot), 1, point());
  }

  double advance(const Objective& objective) override {
    const std::size_t length = point().size();
    const Vector<double> z = part_of(next_, 0, length);
    const Vector<double> b = part_of(next_, length, length);
    const Vector<double> u = part_of(next_, 2 * length, length);
    const double step = steps_(now.iteration);
    const double theta = 2 / (now.iteration + 2.0);
    const double next_theta = 2 / (now.iteration + 3.0);
    combine(space, b, 1, vector(spare_slot), -step, vector(gradient_slot));
    l1.shrink(space, b, step);
    combine(space, u, 1 - 1 / theta, point(), 1 / theta, b);
    combine(space, z, 1 - next_theta, b, next_theta, u);
    now.value = objective(part_of(next_, 0, 2 * length), vector(gradient_slot));
    scale(space, vector(spare_slot, 3), 1, next_);
    return step;
  }

  StepSizes steps_;
  Vector<double> next_; ///< z, b and u, as in the state
};

} // namespace

DescentState DescentState::copy(const ExecutionSpace& space) const {
  DescentState result = *this;
  result.vectors = duplicate(space, "talus::optim::vectors", vectors);
  return result;
}

Descent::Descent(const ExecutionSpace& space, std::int64_t length, int slots, int scalars,
                 L1Penalty l1)
    : space(space), now{allocate<Vector<double>>(space, "talus::optim::vectors", slots * length),
                        std::vector<double>(scalars)},
      l1(l1), length_(length) {
  Kokkos::deep_copy(space, now.vectors, 0.0);
}

Vector<double> Descent::vector(int slot, int count) const {
  KOKKOS_EXPECTS(slot >= 0 && count > 0);
  return part_of(now.vectors, slot * length_, count * length_);
}

void Descent::set_start(const Vector<const double>& point) {
  KOKKOS_EXPECTS(!now.started);
  copy_and_wait(space, vector(point_slot), point);
}

void Descent::start(const Objective& objective) {
  if (now.started)
    return;
  now.value = objective(point(), vector(gradient_slot));
  begin(objective);
  now.started = true;
}

double Descent::step(const Objective& objective) {
  start(objective);
  const double step = advance(objective);
  ++now.iteration;
  return step;
}

void Descent::restore(const DescentState& state) {
  if (state.vectors.size() != now.vectors.size() || state.scalars.size() != now.scalars.size())
    throw Error("the state is that of another optimiser, or of other data");
  now = state.copy(space);
}

std::unique_ptr<Descent> make_gradient_descent(const ExecutionSpace& space, std::int64_t length,
                                               StepSizes steps, L1Penalty l1) {
  return std::make_unique<GradientDescent>(space, length, std::move(steps), l1);
}

std::unique_ptr<Descent> make_nesterov(const ExecutionSpace& space, std::int64_t length,
                                       StepSizes steps, L1Penalty l1) {
  return std::make_unique<Nesterov>(space, length, std::move(steps), l1);
}

} // namespace talus::optim
