#pragma once

#include <talus/runtime/context.hpp>

#include <nlohmann/json.hpp>

// Each runs Talus's own communication, with computing replaced by the times in its `settings`, and
// returns simulated seconds. Collective.
namespace talus::simulation {

using Json = nlohmann::json;

/// An exchange whose cost is known: each rank sends `bytes` to every other, one after another.
double time_turns(const Context& context, const Json& settings);

/// Of `bytes`, by a Ring.
double time_allreduce(const Context& context, const Json& settings);
/// The same by MPI_Allreduce.
double time_mpi_allreduce(const Context& context, const Json& settings);

/// A step of a network of these `widths`. `layers` has the seconds of each layer's forward pass,
/// weight gradient, input gradient and whole update.
double time_mlp(const Context& context, const Json& settings);

/// An epoch on a matrix of `rows`, `columns` and `entries`, with records of `width` floats, which
/// takes one node so many `seconds`.
double time_dsgd(const Context& context, const Json& settings);
double time_als(const Context& context, const Json& settings);

/// A round with gradients of `length`, a `group_size`, and one straggler in every group of leaves.
/// All the data takes one node so many `seconds`. Throws an Error if the gradient is not exact.
double time_coded(const Context& context, const Json& settings);

} // namespace talus::simulation
