#pragma once

#include "mf/solvers/grid_solver.hpp"

namespace talus::mf {

/// Stratified SGD (Gemulla, Nijkamp, Haas and Sismanis, 2011) on `options.grid` squared blocks.
/// Uses up the entries of `train`, and of `test` unless that is null. Collective.
std::unique_ptr<Solver> make_dsgd(const Context& context, io::RatingsData& train,
                                  io::RatingsData* test, Scaling scaling, const Options& options);

} // namespace talus::mf
