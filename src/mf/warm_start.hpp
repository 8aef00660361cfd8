#pragma once

#include "mf/solvers/solver.hpp"

// Training that goes on from an earlier model. Both are collective.
namespace talus::mf {

/// Adds the ids of `start` to those of `ratings`. Throws unless it suits the `options`.
Ratings with_ids_of(const ModelData& start, const Options& options, Ratings ratings);

/// Gives the `solver` the records of `start`, for those of its `ids` that both have.
void start_from(const ModelData& start, Side side, const io::Ids& ids, Scaling scaling,
                Solver& solver);

} // namespace talus::mf
