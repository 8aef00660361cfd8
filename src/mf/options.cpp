#include "mf/options.hpp"

#include "core/util/require.hpp"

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

std::optional<std::string> mf::single_warp_cause(const mf::Options& options) {
  const bool columnwise = options.algorithm == mf::Algorithm::columnwise;
  if (!options.shuffle_entries && !(columnwise && options.shuffle_blocks))
    return columnwise ? "`.shuffle_blocks = 0` with `.shuffle_entries = 0`"
                      : "`.shuffle_entries = 0`";
  if (options.early_stop > 0 && options.algorithm != mf::Algorithm::dsgd)
    return "`.early_stop`, in its last window,";
  return std::nullopt;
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
  const bool bpr = options.method == mf::Method::bpr;
  if ((bpr || options.nonnegative) && options.algorithm != mf::Algorithm::dsgd)
    throw OptionError(
        fmt::format("{} the algorithm dsgd", bpr ? "BPR needs" : "non-negative factors need"));
}

std::map<std::string, std::string> mf::describe(const mf::Options& options) {
  std::map<std::string, std::string> words{
      {"rank", fmt::to_string(options.rank)},
      {"step", fmt::to_string(options.step)},
      {"lambda", fmt::to_string(options.lambda)},
      {"grid", fmt::to_string(options.grid)},
      {"seed", fmt::to_string(options.seed)},
      {"precision", options.precision == mf::Precision::float32 ? "float" : "double"},
      {"method", method_names.at(static_cast<std::size_t>(options.method))},
      {"start", options.start == mf::Start::random ? "random" : "zeros"},
      {"shuffle_blocks", fmt::to_string(options.shuffle_blocks)},
      {"shuffle_entries", fmt::to_string(options.shuffle_entries)},
      {"bold_driver", options.bold_driver ? fmt::format("{} {}", options.increase_step_factor,
                                                        options.decrease_step_factor)
                                          : "false"}};
  if (options.nonnegative)
    words["nonnegative"] = "true";
  if (options.algorithm != mf::Algorithm::dsgd) {
    words["algorithm"] = algorithm_names.at(static_cast<std::size_t>(options.algorithm));
    words["windows"] = fmt::to_string(options.windows);
    words["synchronous"] = fmt::to_string(options.synchronous);
    words["early_stop"] = fmt::to_string(options.early_stop);
  }
  return words;
}

} // namespace talus
