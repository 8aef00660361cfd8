#pragma once

#include "core/kokkos/allocate.hpp"
#include "mf/model/sparse_rows.hpp"

#include <talus/runtime/context.hpp>

namespace talus::mf {

/// For each user, the items that they like.
using Likes = SparseRows<io::Index>;

/// What a user's likes count for, as a whole number. It falls with the root of how many they are.
std::int64_t weight_of_user(std::int64_t likes);

/// The links that lead to some `targets`, by the item that they come from. All ranks have the same.
struct LinkPattern {
  Range targets;
  std::vector<std::int64_t> starts; ///< of each item's links, and then their end
  std::vector<io::Index> ends;      ///< of each link, counted from the first target
};

/// Products with the matrix G, whose element (a, b) sums the weights of the users who like both a
/// and b. G is never stored: a product is a pass over each rank's own users. All arithmetic is on
/// whole numbers, so neither the ranks nor the threads nor the device change a bit.
class Cooccurrences {
public:
  Cooccurrences(const Context& context, const Likes& likes);

  /// Keeps the pattern for the two members below.
  void use(const LinkPattern& pattern);
  /// G(a, j), for each link from a to j. Collective.
  std::vector<std::int64_t> of_links();
  /// The sum of G(a, b) times the value of the link from b to j, for each link from a to j. No
  /// value may be larger than `largest_value`. Collective.
  std::vector<std::int64_t> times(const std::vector<std::int32_t>& values);

  static constexpr std::int32_t largest_value = 1 << 20;

private:
  std::vector<std::int64_t> sum_over_users(const std::int32_t* values);

  Context context_;
  Vector<const std::int64_t> user_starts_;
  Vector<const io::Index> liked_;
  Vector<const std::int64_t> user_weights_;
  Range targets_;
  Vector<const std::int64_t> starts_;
  Vector<const io::Index> ends_;
};

} // namespace talus::mf
