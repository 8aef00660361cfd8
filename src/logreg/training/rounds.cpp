// The coordinator's iterations, each of one or more coded rounds.
#include "logreg/training/trainer_impl.hpp"

#include "core/kokkos/profiling.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/scoped_value.hpp"
#include "core/util/timer.hpp"

#include <fmt/format.h>

namespace talus::logreg {

void Trainer::run(const std::function<void()>& coordinate) {
  const auto gradient = [this](const Vector<const double>& points, int partition,
                               const Vector<double>& sum) {
    if (impl_->before_gradient)
      impl_->before_gradient();
    return impl_->partitions.at(partition)(points, sum);
  };
  impl_->reducer.run(gradient, [&] {
    const ScopedValue scope(impl_->is_coordinating, true);
    coordinate();
  });
}

/// Each evaluation is a round, and is counted in `report`.
optim::Objective Trainer::Impl::objective(IterationReport& report) {
  return [this, &report](const Vector<const double>& points, const Vector<double>& gradient) {
    coding::Round round = reducer.reduce(standardization.to_model(points), gradient);
    ++report.rounds;
    report.timing.comm_seconds += round.timing.comm_seconds;
    report.timing.wait_seconds += round.timing.wait_seconds;
    report.reply_seconds = std::move(round.reply_seconds);

    standardization.pull_back(gradient);
    penalties->complete(gradient, points);
    const double mean = 1 / static_cast<double>(rows);
    return mean * round.loss +
           penalties->value(part_of(points, points.size() - gradient.size(), gradient.size()));
  };
}

IterationReport Trainer::Impl::step() {
  const ProfilingRegion region("talus::logreg::iteration");
  const Timer timer;
  IterationReport report;
  report.step = descent().step(objective(report));
  report.iteration = descent().state().iteration;
  Timing& timing = report.timing;
  timing.seconds = timer.seconds();
  timing.compute_seconds = timing.seconds - timing.comm_seconds - timing.wait_seconds;
  if (!std::isfinite(descent().state().value))
    throw Error(fmt::format("training diverged in iteration {}; use a smaller `.step` than {}, "
                            "or `.optimizer = lbfgs`",
                            report.iteration, options.step));
  report.evaluation =
      evaluate(options.evaluate_every > 0 && report.iteration % options.evaluate_every == 0);
  return report;
}

Evaluation Trainer::Impl::evaluate(bool with_test) {
  const ProfilingRegion region("talus::logreg::evaluate");
  IterationReport unused;
  descent().start(objective(unused));
  const double value = descent().state().value;
  Evaluation evaluation{value, value - penalties->value(descent().point()), std::nullopt};
  if (test && with_test)
    evaluation.test = test->measure(model_point());
  if (validation && with_test)
    evaluation.validation = validation->measure(model_point());
  return evaluation;
}

} // namespace talus::logreg
