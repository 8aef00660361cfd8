#include "logreg/setup.hpp"

#include "core/util/require.hpp"
#include "logreg/model_data.hpp"
#include "logreg/preconditioner.hpp"
#include "optim/update.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace talus::logreg {

void require_valid(const Communicator& comm, const Options& options) {
  comm.agree([&] {
    require_not_negative("iterations", options.iterations.value_or(0));
    require_not_negative("lambda", options.lambda.value_or(0));
    require_not_negative("tolerance", options.tolerance);
    require_not_negative("step", options.step);
    require_positive("decay iterations", options.decay_iterations);
    require_positive("decay factor", options.decay_factor);
    require_not_negative("evaluate every", options.evaluate_every);
    require_not_negative("row cost", options.row_seconds);
    require_not_negative("max runtime", options.max_seconds);
  });
  comm.require_same("checkpoints", options.checkpoint.path);
  comm.require_same("the options", fmt::to_string(fmt::join(describe(options), " ")));
}

Options completed(Options options, const FeatureSizes& sizes) {
  const bool lbfgs = options.optimizer == Optimizer::lbfgs;
  const auto rows = static_cast<double>(sizes.rows);
  const double lambda = options.lambda.value_or(1 / rows);
  options.lambda = lambda;
  options.iterations = options.iterations.value_or(lbfgs ? 1000 : 100);
  if (options.step == 0 && !lbfgs) { // the trace bounds the Hessian's eigenvalues
    const double trace = std::accumulate(sizes.squares.begin(),
                                         sizes.squares.end() - (options.intercept ? 0 : 1), 0.0);
    const double bound = steepest * trace / rows + 2 * lambda;
    options.step = std::isnormal(bound) ? 1 / bound : 1;
  }
  return options;
}

io::Metadata describe(const Options& options) {
  io::Metadata metadata{{"optimizer", name_in(optimizer_names, options.optimizer)},
                        {"lambda", options.lambda ? fmt::to_string(*options.lambda) : "default"},
                        {"fits_intercept", fmt::to_string(options.intercept)}};
  if (options.optimizer == Optimizer::lbfgs)
    metadata["tolerance"] = fmt::to_string(options.tolerance);
  else
    metadata["step"] = fmt::format("{} {} decay_iterations={} decay_factor={}", options.step,
                                   name_in(optim::schedule_names, options.schedule),
                                   options.decay_iterations, options.decay_factor);
  return metadata;
}

std::unique_ptr<optim::Descent> make_descent(const ExecutionSpace& space, const Options& options,
                                             const FeatureSizes& sizes) {
  if (options.optimizer == Optimizer::lbfgs)
    return optim::make_lbfgs(
        space, std::ssize(sizes.squares),
        make_preconditioner(space, sizes, options.lambda.value_or(0), options.intercept),
        options.tolerance);
  const optim::Options schedule{.step = options.step,
                                .schedule = options.schedule,
                                .decay_epochs = options.decay_iterations,
                                .decay_factor = options.decay_factor};
  const auto steps = [schedule, total = options.iterations.value_or(0)](int iteration) {
    return optim::scheduled_step(schedule, iteration, total);
  };
  const auto make =
      options.optimizer == Optimizer::gd ? optim::make_gradient_descent : optim::make_nesterov;
  return make(space, std::ssize(sizes.squares), steps);
}

} // namespace talus::logreg
