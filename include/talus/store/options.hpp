#pragma once

#include <cstdint>

namespace talus::store {

/// What the store does about intent.
enum class Technique : std::uint8_t {
  all,              ///< a key that one rank wants moves there; one that several want is replicated
  replication_only, ///< keys stay at home
  relocation_only,  ///< of several ranks that want a key, one gets it
  full_replication, ///< every key is on every rank, whatever the intent
};

/// All ranks must give the same options.
struct Options {
  Technique technique = Technique::all;
  /// Whether keys are scattered over their home ranks, which otherwise have consecutive ones.
  bool random_homes = false;
};

/// An access is one key of a pull, a push or a request for slots.
struct Statistics {
  std::int64_t local_accesses = 0;
  std::int64_t remote_accesses = 0;
  std::int64_t relocations = 0;   ///< keys that have moved here
  std::int64_t replicas = 0;      ///< that have come into use here
  std::int64_t bytes = 0;         ///< sent to other ranks
  std::int64_t live_replicas = 0; ///< in use now
  std::int64_t resident_rows = 0; ///< held now: owned, replicated, borrowed or on their way here
  double idle_seconds = 0;        ///< spent waiting for other ranks
};

} // namespace talus::store
