#include "optim/l1_penalty.hpp"

#include "core/kokkos/spans.hpp"
#include "core/kokkos/vectors.hpp"

namespace talus::optim {
namespace {

/// `x`, less `amount` of its magnitude. What would pass 0 becomes exactly that.
KOKKOS_INLINE_FUNCTION double shrunk(double x, double amount) {
  if (x > amount)
    return x - amount;
  return x >= -amount ? 0 : x + amount; // keeps a NaN
}

// The rules for one element, from its old value and two operands. An intercept has strength 0.

struct SignTimesStrength {
  static KOKKOS_FUNCTION double at(double strength, double, double weight, double) {
    return weight < 0 ? -strength : strength;
  }
};

struct Shrink {
  static KOKKOS_FUNCTION double at(double amount, double weight, double, double) {
    return shrunk(weight, amount);
  }
};

struct Subgradient {
  static KOKKOS_FUNCTION double at(double strength, double, double weight, double slope) {
    if (weight == 0)
      return shrunk(slope, strength);
    return slope + (weight < 0 ? -strength : strength);
  }
};

struct RestrictDirection {
  static KOKKOS_FUNCTION double at(double strength, double direction, double weight, double slope) {
    return strength > 0 && weight == 0 && direction * slope >= 0 ? 0 : direction;
  }
};

struct StopAtZero {
  static KOKKOS_FUNCTION double at(double strength, double trial, double weight, double) {
    return strength > 0 && trial * weight < 0 ? 0 : trial;
  }
};

struct ClearUnmoved {
  static KOKKOS_FUNCTION double at(double, double value, double move, double) {
    return move == 0 ? 0 : value;
  }
};

template <class Rule>
struct ApplyRule {
  L1Penalty penalty;
  double* result;
  const double* x;
  const double* y;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    std::int64_t place = begin % penalty.block;
    for (std::int64_t i = begin; i < end; ++i) {
      const bool is_intercept = ++place == penalty.block;
      result[i] = Rule::at(is_intercept ? 0 : penalty.strength, result[i], x[i], y[i]);
      place = is_intercept ? 0 : place;
    }
  }
};

template <class Rule>
void apply_rule(const ExecutionSpace& space, L1Penalty penalty, const Vector<double>& result,
                const Vector<const double>& x, const Vector<const double>& y) {
  KOKKOS_EXPECTS(x.size() == result.size() && y.size() == result.size());
  if (penalty.strength > 0)
    for_each_span("talus::optim::l1", space, static_cast<std::int64_t>(result.size()), {4096, 2},
                  ApplyRule<Rule>{penalty, result.data(), x.data(), y.data()});
}

} // namespace

double L1Penalty::value(const ExecutionSpace& space, const Vector<const double>& point,
                        const Vector<double>& scratch) const {
  KOKKOS_EXPECTS(strength > 0);
  apply_rule<SignTimesStrength>(space, *this, scratch, point, point);
  return dot(space, scratch, point);
}

void L1Penalty::shrink(const ExecutionSpace& space, const Vector<double>& point,
                       double step) const {
  apply_rule<Shrink>(space, {step * strength, block}, point, point, point);
}

void L1Penalty::subgradient(const ExecutionSpace& space, const Vector<double>& result,
                            const Vector<const double>& point,
                            const Vector<const double>& gradient) const {
  KOKKOS_EXPECTS(strength > 0 || result.data() == gradient.data());
  apply_rule<Subgradient>(space, *this, result, point, gradient);
}

void L1Penalty::restrict_direction(const ExecutionSpace& space, const Vector<double>& direction,
                                   const Vector<const double>& point,
                                   const Vector<const double>& subgradient) const {
  apply_rule<RestrictDirection>(space, *this, direction, point, subgradient);
}

void L1Penalty::stop_at_zero(const ExecutionSpace& space, const Vector<double>& trial,
                             const Vector<const double>& point) const {
  apply_rule<StopAtZero>(space, *this, trial, point, point);
}

void L1Penalty::clear_unmoved(const ExecutionSpace& space, const Vector<double>& values,
                              const Vector<const double>& move) const {
  apply_rule<ClearUnmoved>(space, *this, values, move, move);
}

} // namespace talus::optim
