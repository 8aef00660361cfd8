#pragma once

#include "mlp/schema.hpp"
#include "train/checkpoint_file.hpp"

// What a trainer works out before it starts.
namespace talus::mlp {

struct Setup {
  Options options; ///< with their defaults filled in
  Schema schema;
  Samples train; ///< from the origins of `schema`, like `validation`
  std::optional<Samples> validation = std::nullopt;
  train::RunIdentity identity = {};
  /// The parameters to start from, unless they are random, for the scaling of `schema`.
  std::vector<HostVector<float>> start = {};
  OptionNames chosen = {}; ///< the options that have followed from the data
  std::vector<std::string> notes = {};
  bool starts_from_model = false;
  Derivatives derivatives = {};
};

/// An option of the checkpoints of runs on sparse samples.
inline constexpr const char* sparse_input_option = "sparse_input";
/// Likewise of those that have found an origin for a column.
inline constexpr const char* origins_option = "origins";

/// `options` have their defaults filled in. Collective.
train::RunIdentity identity_of(const Communicator& comm, const Samples& train,
                               const Options& options);

/// `start` may be null. Collective.
Setup make_setup(const Context& context, Samples train, Options options,
                 const std::optional<Samples>& test, const ModelData* start);

/// Weights are uniform, and biases are zero.
std::vector<HostVector<float>> start_point(const Graph& graph, std::uint64_t seed);

} // namespace talus::mlp
