#pragma once

#include "mf/solvers/solver.hpp"

// Training that goes on from an earlier model. All of it is collective.
namespace talus::mf {

/// Gives `axis` the `old` ids too. Returns how many of its slots were among them.
std::int64_t add_ids(const Communicator& comm, const data::Ids& old, data::Axis& axis);

/// Adds the ids of `start` to those of `ratings`. Throws unless it suits the `options`.
Ratings with_ids_of(const ModelData& start, const Options& options, Ratings ratings);

/// Adds the history of `start` to the `entries`, which have its ids. A new rating replaces the old
/// one of its pair, and a new count adds to the old. The entries of a `test` set that was held out
/// replace old ones too. Returns a note.
std::string add_history(const ModelData& start, data::RatingsData& entries, const Ratings* test);

/// Gives the `solver` the records of `start`, for those of its `ids` that both have.
void start_from(const ModelData& start, Side side, const data::Ids& ids, Scaling scaling,
                Solver& solver);

} // namespace talus::mf
