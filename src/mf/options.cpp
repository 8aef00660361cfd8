#include "mf/options.hpp"

#include "core/util/require.hpp"
#include "mf/layout/grid.hpp"
#include "mf/objective/objectives.hpp"
#include "mf/solvers/solver.hpp"
#include "train/earlier_run.hpp"
#include "train/supervised.hpp"

#include <fmt/format.h>

#include <limits>

namespace talus {

mf::Options mf::adapm_options() {
  return {.step = 0.001,
          .lambda = 0.05,
          .seed = 134827,
          .precision = Precision::float64,
          .method = Method::adapm,
          .exact_loss = true,
          .bold_driver = true};
}

mf::Options mf::bpr_options() {
  return {.step = 0.5, .lambda = 0.02, .method = Method::bpr};
}

mf::Options mf::als_options() {
  return {
      .rank = 128, .epochs = 10, .lambda = 0.4, .method = Method::als, .algorithm = Algorithm::als};
}

bool mf::is_implicit(Method method) {
  return objective_of(method).implicit;
}

void mf::validate(const mf::Options& options) {
  require_between("rank", options.rank, 1, largest_rank);
  require_between("epochs", options.epochs, 0, std::numeric_limits<int>::max());
  require_between("grid", options.grid, 0, largest_grid);
  require_between("windows", options.windows, 0, largest_grid);
  require_not_negative("the look-ahead", static_cast<double>(options.column_lookahead));
  require_not_negative("early stop", static_cast<double>(options.early_stop));
  require_positive("step", options.step);
  require_not_negative("lambda", options.lambda);
  require_positive("the factor that increases the step", options.increase_step_factor);
  require_positive("the factor that decreases the step", options.decrease_step_factor);
  require_not_negative("the maximum runtime", options.max_seconds);
  require_not_negative("patience", options.patience);
  require_not_negative("confidence", options.confidence);
  require_not_negative("the length of the lists", options.ndcg_top);
  if (options.method == Method::als && options.algorithm != Algorithm::als)
    throw OptionError("`.method = als` needs `.algorithm = als`");
  train::require_valid_fraction(options.validation_fraction);
  if (options.method != Method::als && options.confidence > 0 &&
      !train::is_open(options.given, "preset", options.method, Options().method))
    throw OptionError("`.confidence` is for `.method = als`");
  factory_of(options.algorithm).validate(options);
}

std::map<std::string, std::string> mf::describe(const mf::Options& options) {
  std::map<std::string, std::string> words{
      {"rank", fmt::to_string(options.rank)},
      {"step", fmt::to_string(options.step)},
      {"lambda", fmt::to_string(options.lambda)},
      {"grid", fmt::to_string(options.grid)},
      {"seed", fmt::to_string(options.seed)},
      {"precision", name_in(precision_names, options.precision)},
      {"method", name_in(method_names, options.method)},
      {"start", options.start == mf::Start::random ? "random" : "zeros"},
      {"shuffle_blocks", fmt::to_string(options.shuffle_blocks)},
      {"shuffle_entries", fmt::to_string(options.shuffle_entries)},
      {"bold_driver", options.bold_driver ? fmt::format("{} {}", options.increase_step_factor,
                                                        options.decrease_step_factor)
                                          : "false"}};
  if (options.nonnegative)
    words["nonnegative"] = "true";
  if (options.validation_fraction > 0)
    words["validation_fraction"] = fmt::to_string(options.validation_fraction);
  factory_of(options.algorithm).describe(options, words);
  return words;
}

} // namespace talus
