#include "mf/solvers/solver.hpp"

#include <fmt/format.h>

namespace talus::mf {
namespace {

void check_als(const Options& options) {
  if (options.method == Method::bpr || options.nonnegative)
    throw OptionError("`.algorithm = als` fits neither `.method = bpr` nor `.nonnegative`; for "
                      "implicit feedback, use `.method = als`");
  if (options.method == Method::als && options.start == Start::zeros)
    throw OptionError("ALS would never leave a start of all zeros");
  // Every rank finds the eigenvectors of a matrix of that size.
  constexpr int largest_als_rank = 4096;
  if (options.rank > largest_als_rank)
    throw OptionError(fmt::format("`.algorithm = als` takes a rank of up to {}", largest_als_rank));
}

Options without_grid(const Context& /*context*/, const data::RatingsData& /*ratings*/,
                     Options options) {
  options.grid = 0;
  return options;
}

} // namespace

SolverFactory als_factory() {
  return {.check = check_als,
          .complete = without_grid,
          .unused_options = {"grid", "synchronous", "early_stop"},
          .single_warp_cause = [](const Options&) { return std::string(); },
          .make = make_als};
}

} // namespace talus::mf
