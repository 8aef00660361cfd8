#pragma once

#include "mf/solvers/grid_solver.hpp"

namespace talus::detail {

/// Stratified SGD (Gemulla, Nijkamp, Haas and Sismanis, 2011) on `options.grid` squared blocks.
/// Uses up the entries of `train`, and of `test` unless that is null. Collective.
std::unique_ptr<Solver> make_dsgd(const Context& context, RatingsData& train, RatingsData* test,
                                  Scaling scaling, const mf::Options& options);

} // namespace talus::detail
