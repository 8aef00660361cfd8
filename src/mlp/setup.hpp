#pragma once

#include "mlp/schema.hpp"
#include "train/checkpoint_file.hpp"

// What a trainer works out before it starts.
namespace talus::mlp {

struct Setup {
  Options options; ///< with their defaults filled in
  Schema schema;
  Samples train;
  std::optional<Samples> validation = std::nullopt;
  train::RunIdentity identity = {};
  /// The parameters of the model to go on from, if there is one, for the scaling of `schema`.
  std::vector<HostVector<float>> start = {};
};

/// `start` may be null. Collective.
Setup make_setup(const Context& context, Samples train, const Options& options,
                 const std::optional<Samples>& test, const ModelData* start);

/// Weights are uniform, and biases are zero.
std::vector<HostVector<float>> start_point(const Architecture& architecture, std::uint64_t seed);

/// Makes the `last` layer give the labels' own units.
void undo_target_scaling(Schema& schema, const HostVector<float>& last);

} // namespace talus::mlp
