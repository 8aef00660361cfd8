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

Options with_confidence(const Context& /*context*/, const data::RatingsData& ratings,
                        Options options) {
  const double density = static_cast<double>(ratings.statistics.count) /
                         static_cast<double>(ratings.rows.ids.count()) /
                         static_cast<double>(ratings.columns.ids.count());
  // The sparser the matrix, the more an entry tells.
  if (options.method == Method::als && options.confidence == 0)
    options.confidence = std::clamp(0.5 / std::sqrt(density), 1.0, 100.0);
  options.grid = 0;
  return options;
}

} // namespace

SolverFactory als_factory() {
  return {.check = check_als,
          .complete = with_confidence,
          .unused_options = {"grid", "synchronous", "early_stop"},
          .single_warp_cause = [](const Options&) { return std::string(); },
          .make = make_als};
}

} // namespace talus::mf
