#include "logreg/setup.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/require.hpp"
#include "logreg/model_data.hpp"
#include "machine/topology.hpp"
#include "optim/update.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace talus::logreg {
namespace {

/// The logistic function's slope never exceeds this.
constexpr double steepest = 0.25;

void require_room_for_model(const Dataset& data) {
  constexpr double vectors = 32; // L-BFGS's history, and the messages
  const double bytes = vectors * sizeof(double) * static_cast<double>(data.columns());
  if (bytes > static_cast<double>(machine::physical_memory()))
    throw Error(fmt::format(
        "{}: training on {} features needs {:.0f} GB on one node; number them without gaps",
        data.source, data.columns(), bytes / 1e9));
}

void add_own_features(const Dataset& data, FeatureSizes& sizes) {
  const auto add = [&](std::size_t column, double value) {
    sizes.squares[column] += value * value;
    sizes.nonzeros[column] += value != 0 ? 1 : 0;
  };
  if (const auto* sparse = std::get_if<SparseRows>(&data.features)) {
    for (std::size_t k = 0; k < sparse->values.size(); ++k)
      add(sparse->indices(k), sparse->values(k));
  } else {
    const auto& dense = std::get<HostMatrix<double>>(data.features);
    for (std::size_t i = 0; i < dense.extent(0); ++i)
      for (std::size_t j = 0; j < dense.extent(1); ++j)
        add(j, dense(i, j));
  }
  sizes.squares.back() = sizes.nonzeros.back() = static_cast<double>(data.rows());
}

/// Undoes the units of the columns. It leaves their frequencies alone: evening those out too slows
/// L-BFGS down on categories. Powers of two hide how the rank count rounded the sums.
std::vector<double> metric_of(const FeatureSizes& sizes, double lambda) {
  std::vector<double> metric(sizes.squares.size());
  for (std::size_t j = 0; j < metric.size(); ++j) {
    const double curvature =
        steepest * sizes.squares[j] / std::max(1.0, sizes.nonzeros[j]) + 2 * lambda;
    metric[j] = std::isnormal(curvature) ? std::exp2(-std::round(std::log2(curvature))) : 1;
  }
  return metric;
}

} // namespace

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

FeatureSizes measure_features(const Communicator& comm, const Dataset& data) {
  const ProfilingRegion region("talus::logreg::measure_features");
  FeatureSizes sizes{comm.sum(data.rows()), {}, {}};
  comm.agree([&] {
    require_room_for_model(data);
    sizes.squares.resize(data.columns() + 1);
    sizes.nonzeros.resize(data.columns() + 1);
    add_own_features(data, sizes);
  });
  comm.sum_each(sizes.squares);
  comm.sum_each(sizes.nonzeros);
  for (std::int64_t j = 0; j < data.columns(); ++j)
    if (!std::isfinite(sizes.squares[j]))
      throw Error(fmt::format("{}: feature {} has a value that is not finite, or is far too large",
                              data.source, j + 1));
  return sizes;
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
    return optim::make_lbfgs(space,
                             copy_to_device(space, "talus::logreg::metric",
                                            metric_of(sizes, options.lambda.value_or(0))),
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
