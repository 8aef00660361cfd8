#include "machine/ring_order.hpp"

#include <algorithm>
#include <limits>
#include <set>

namespace talus::machine {
namespace {

/// Depth-first search, nearest first, for the shortest ring with no link above `limit`.
class RingSearch {
public:
  RingSearch(const Distances& distances, std::vector<int> members, std::int64_t limit)
      : distances_(distances), limit_(limit), path_(std::move(members)) {
    extend(1, 0);
  }

  /// Empty if none was found.
  const std::vector<int>& best() const { return best_; }

private:
  /// Data flows both ways round the ring.
  std::int64_t link(int a, int b) const { return std::max(distances_[a][b], distances_[b][a]); }

  void extend(std::size_t placed, std::int64_t length) { // NOLINT(misc-no-recursion)
    if (length >= best_length_ || --budget_ < 0)
      return;
    const int last = path_[placed - 1];
    if (placed == path_.size()) {
      const std::int64_t closing = link(last, path_.front());
      if (closing <= limit_ && length + closing < best_length_) {
        best_length_ = length + closing;
        best_ = path_;
      }
      return;
    }
    const auto rest = path_.begin() + static_cast<std::ptrdiff_t>(placed);
    std::vector<int> candidates(rest, path_.end());
    std::ranges::sort(candidates, {}, [&](int next) { return std::pair(link(last, next), next); });
    for (const int next : candidates)
      if (link(last, next) <= limit_) {
        std::iter_swap(rest, std::find(rest, path_.end(), next));
        extend(placed + 1, length + link(last, next));
      }
  }

  const Distances& distances_;
  std::int64_t limit_;
  std::vector<int> path_;
  std::vector<int> best_;
  std::int64_t best_length_ = std::numeric_limits<std::int64_t>::max();
  int budget_ = 120'000;
};

} // namespace

std::vector<int> shortest_ring(const Distances& distances, const std::vector<int>& members) {
  if (members.size() <= 3)
    return members;
  std::set<std::int64_t> limits;
  for (const int a : members)
    for (const int b : members)
      limits.insert(distances[a][b]);
  for (const std::int64_t limit : limits)
    if (const RingSearch search(distances, members, limit); !search.best().empty())
      return search.best();
  return members;
}

} // namespace talus::machine
