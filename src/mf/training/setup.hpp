#pragma once

#include "data/ratings/ratings_data.hpp"
#include "mf/model/model_data.hpp"
#include "mf/neighbors/cold_start.hpp"
#include "train/checkpoint_file.hpp"

// What a trainer works out before it starts.
namespace talus::mf {

struct Setup {
  Options options; ///< with their defaults filled in
  Ratings train;   ///< with the history of any start, and without the `validation` entries
  std::optional<Ratings> test;
  std::optional<Ratings> validation = std::nullopt;
  /// All entries but those of `test`, if the model or the NDCG needs them.
  std::shared_ptr<const EntriesByRow> history = {};
  PerSide<UnusedIds> unused = {};
  std::unique_ptr<train::CheckpointFile> checkpoint = {}; ///< to resume from
  train::RunIdentity identity = {};
  io::Metadata metadata = {}; ///< for the model, beyond the options
  std::vector<std::string> warnings = {};
  std::vector<std::string> notes = {};
  std::shared_ptr<const Links> neighbors = {};
  std::vector<ColdStart> cold_starts = {};
};

/// Does not depend on the order of the entries, nor on the ranks. Collective.
train::RunIdentity identity_of(const Communicator& comm, const data::RatingsData& train,
                               const Options& options);

/// `start` may be null. Collective.
Setup make_setup(const Context& context, Ratings train, const Options& options,
                 std::optional<Ratings> test, const Model* start);

} // namespace talus::mf
