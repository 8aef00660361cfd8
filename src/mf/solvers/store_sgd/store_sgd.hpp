#pragma once

#include "mf/solvers/grid_solver.hpp"

namespace talus::mf {

/// Fills in the windows and the grid for an algorithm that uses the store.
Options with_windows(Options options, int ranks);

/// The algorithms `columnwise` and `plain_sgd`, which keep the factors in parameter stores and go
/// through a rank's entries in windows. Otherwise as `make_dsgd`.
std::unique_ptr<Solver> make_store_sgd(const Context& context, io::RatingsData& train,
                                       io::RatingsData* test, Scaling scaling,
                                       const Options& options);

} // namespace talus::mf
