#pragma once

#include "mf/model/sparse_rows.hpp"

namespace talus::mf {

/// Ids that share groups, such as the items of a user, or those with a tag.
struct Memberships {
  const Links& groups;                  ///< of each id that is asked about, with their weights
  const SparseRows<io::Index>& members; ///< of each group
  const std::vector<float>& masses;     ///< of every id: its squared norm
  /// For each of this rank's rows of `groups`, what to add to all masses. It may be empty.
  const std::vector<float>& slacks;
};

/// For each id, the `most` others with the highest sum of the weights of their common groups, over
/// the root of their mass. That is the link's weight. Collective.
Links strongest_links(const Communicator& comm, const Memberships& sets, int most);

/// Whether a `key` is in a sample of about `most` of `count`. A key that is in one sample is in all
/// that take a larger share.
bool is_sampled(std::uint64_t key, std::int64_t count, std::int64_t most);

} // namespace talus::mf
