#pragma once

#include "mf/solvers/grid_solver.hpp"

namespace talus::detail {

/// Fills in the windows and the grid for an algorithm that uses the store.
mf::Options with_windows(mf::Options options, int ranks);

/// The algorithms `columnwise` and `plain_sgd`, which keep the factors in parameter stores and go
/// through a rank's entries in windows. Otherwise as `make_dsgd`.
std::unique_ptr<Solver> make_store_sgd(const Context& context, RatingsData& train,
                                          RatingsData* test, Scaling scaling,
                                          const mf::Options& options);

} // namespace talus::detail
