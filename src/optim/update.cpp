#include "optim/update.hpp"

#include "core/kokkos/spans.hpp"

#include <cmath>
#include <numbers>

namespace talus::optim {
namespace {

constexpr std::int64_t span_length = 1024;

/// The averages of a dead unit decay towards subnormal numbers, which are slow on some processors.
KOKKOS_INLINE_FUNCTION float flushed(float x) {
  return std::fabs(x) < 1e-30F ? 0 : x;
}

struct Sgd {
  float* __restrict parameters;
  const float* __restrict gradient;
  float* __restrict velocity; // null without momentum
  float step, momentum, decay;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const Sgd s = *this; // a local copy cannot alias the arrays
    if (s.velocity == nullptr) {
      for (std::int64_t i = begin; i < end; ++i)
        s.parameters[i] -= s.step * (s.gradient[i] + s.decay * s.parameters[i]);
      return;
    }
    for (std::int64_t i = begin; i < end; ++i) {
      s.velocity[i] =
          flushed(s.momentum * s.velocity[i] + s.gradient[i] + s.decay * s.parameters[i]);
      s.parameters[i] -= s.step * s.velocity[i];
    }
  }
};

struct Adam {
  float* __restrict parameters;
  const float* __restrict gradient;
  float* __restrict mean;
  float* __restrict square;
  float keep, step, mean_rate, square_rate, epsilon; // step and epsilon carry the bias corrections

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const Adam a = *this;
    for (std::int64_t i = begin; i < end; ++i) {
      const float g = a.gradient[i];
      const float m = flushed(a.mean[i] + a.mean_rate * (g - a.mean[i]));
      const float v = flushed(a.square[i] + a.square_rate * (g * g - a.square[i]));
      a.mean[i] = m;
      a.square[i] = v;
      a.parameters[i] = a.keep * a.parameters[i] - a.step * m / (std::sqrt(v) + a.epsilon);
    }
  }
};

struct AddTerms {
  float* gradient;
  Matrix<const float> terms;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    float* __restrict sums = gradient;
    for (std::size_t row = 0; row < terms.extent(0); ++row) {
      const float* __restrict term = terms.data() + row * terms.extent(1);
      for (std::int64_t i = begin; i < end; ++i)
        sums[i] += term[i];
    }
  }
};

template <class Rule>
struct AddAndUpdate {
  AddTerms add;
  Rule update;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    add(begin, end);
    update(begin, end);
  }
};

} // namespace

double scheduled_step(const Options& options, double epochs_done, int epochs) {
  if (options.schedule == Schedule::step)
    return options.step *
           std::pow(options.decay_factor, std::floor(epochs_done / options.decay_epochs));
  if (options.schedule == Schedule::cosine)
    return options.step *
           (1 + std::cos(std::numbers::pi * std::min(1.0, epochs_done / std::max(epochs, 1)))) / 2;
  if (options.schedule == Schedule::inverse)
    return options.step / (1 + epochs_done / options.decay_epochs);
  return options.step;
}

int state_per_parameter(const Options& options) {
  if (options.rule == Rule::adam)
    return 2;
  return options.momentum > 0 ? 1 : 0;
}

void add_terms(const ExecutionSpace& space, const Vector<float>& gradient,
               const Matrix<const float>& terms) {
  static const std::string label = "talus::optim::add_terms";
  if (terms.size() > 0)
    for_each_span(label, space, static_cast<std::int64_t>(gradient.size()),
                  {span_length, terms.extent_int(0)}, AddTerms{gradient.data(), terms});
}

void update(const ExecutionSpace& space, const Options& options, double step, std::int64_t count,
            const Vector<float>& parameters, const Vector<float>& gradient,
            const Vector<float>& state, const Matrix<const float>& terms) {
  KOKKOS_EXPECTS(count >= 1 && gradient.size() == parameters.size());
  KOKKOS_EXPECTS(state.size() == parameters.size() * state_per_parameter(options));
  static const std::string label = "talus::optim::update";
  const auto length = static_cast<std::int64_t>(parameters.size());
  const auto narrow = [](double x) { return static_cast<float>(x); };
  const auto launch = [&](int cost, auto rule) {
    for_each_span(label, space, length, {span_length, cost + terms.extent_int(0)},
                  AddAndUpdate<decltype(rule)>{{gradient.data(), terms}, rule});
  };
  if (options.rule == Rule::sgd) {
    launch(2, Sgd{parameters.data(), gradient.data(), options.momentum > 0 ? state.data() : nullptr,
                  narrow(step), narrow(options.momentum), narrow(options.weight_decay)});
    return;
  }
  const double root = std::sqrt(1 - std::pow(options.beta2, count));
  launch(4, Adam{parameters.data(), gradient.data(), state.data(), state.data() + length,
                 narrow(1 - step * options.weight_decay),
                 narrow(step * root / (1 - std::pow(options.momentum, count))),
                 narrow(1 - options.momentum), narrow(1 - options.beta2),
                 narrow(options.epsilon * root)});
}

} // namespace talus::optim
