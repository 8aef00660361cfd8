#include "coding/tree.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace talus::coding {
namespace {

/// The ranks below one rank, if each has `children` for so many `levels`.
std::int64_t descendants(std::int64_t children, int levels) {
  std::int64_t count = 0;
  for (int level = 0; level < levels; ++level)
    count = (count + 1) * children;
  return count;
}

using GroupCodes = std::map<std::int64_t, Construction>; // by size

/// Decodes from the leaves up, and then multiplies the weights from the root down.
std::optional<Weights> solve_tree(const Tree& tree, const GroupCodes& codes,
                                  std::vector<bool> arrived) {
  Weights weights(tree.workers());
  for (int rank = tree.workers(); rank >= 0; --rank) {
    const Range group = tree.group(rank);
    if (group.size() == 0)
      continue;
    const auto own =
        codes.at(group.size())
            .solve({arrived.begin() + group.begin - 1, arrived.begin() + group.end - 1});
    if (own)
      std::ranges::copy(*own, weights.begin() + group.begin - 1);
    else if (rank > 0)
      arrived[rank - 1] = false;
    else
      return std::nullopt;
  }
  for (int rank = 1; rank <= tree.workers(); ++rank)
    if (const int parent = tree.parent(rank); parent > 0)
      weights[rank - 1] *= weights[parent - 1];
  return weights;
}

} // namespace

Tree::Tree(int workers, int group_size) {
  const int most = group_size == 0 ? workers : group_size;
  int levels = 1;
  while (descendants(most, levels) < workers)
    ++levels;
  // Groups are as large as those below them can still be, or as the remaining workers require.
  for (int above = 1; levels > 1; --levels) {
    const int left = workers + 1 - starts_.back();
    auto children = static_cast<int>(divide_up(left, above * (1 + descendants(most, levels - 1))));
    while (above * descendants(children + 1, levels) <= left)
      ++children;
    above *= children;
    starts_.push_back(starts_.back() + above);
  }
  starts_.push_back(workers + 1);
}

int Tree::smallest_group() const {
  int smallest = workers();
  for (int level = 0; level < levels(); ++level)
    smallest = std::min(smallest, width(level + 1) / width(level));
  return smallest;
}

int Tree::level_of(int rank) const {
  return static_cast<int>(std::ranges::upper_bound(starts_, rank) - starts_.begin()) - 1;
}

int Tree::parent(int rank) const {
  const int level = level_of(rank);
  return starts_[level - 1] + share_owner(width(level), rank - starts_[level], width(level - 1));
}

Range Tree::group(int rank) const {
  const int level = level_of(rank);
  if (level == levels())
    return {};
  const Range part = share(width(level + 1), rank - starts_[level], width(level));
  return {starts_[level + 1] + part.begin, starts_[level + 1] + part.end};
}

Construction make_tree(const Tree& tree, const std::function<Construction(int)>& code_of) {
  GroupCodes codes;
  std::vector<std::vector<Code::Term>> held(tree.workers() + 1); // by rank
  std::vector<double> amplification(held.size(), 1);
  for (int partition = 0; partition < tree.workers(); ++partition)
    held[0].push_back({partition, 1});
  for (int rank = 0; tree.group(rank).size() > 0; ++rank) {
    const Range group = tree.group(rank);
    if (!codes.contains(group.size()))
      codes.emplace(group.size(), code_of(static_cast<int>(group.size())));
    const Construction& code = codes.at(group.size());
    const std::vector<Code::Term> all = std::exchange(held[rank], {});
    for (std::int64_t member = group.begin; member < group.end; ++member) {
      amplification[member] =
          amplification[rank] * std::max(1.0, code.worst_error / rounding_error);
      for (const auto [part, weight] : code.rows[member - group.begin]) {
        const Range taken = share(std::ssize(all), part, group.size());
        for (std::int64_t i = taken.begin; i < taken.end; ++i)
          held[member].push_back({all[i].partition, all[i].weight * weight});
      }
    }
  }
  return {
      {held.begin() + 1, held.end()},
      [tree, codes](const std::vector<bool>& arrived) { return solve_tree(tree, codes, arrived); },
      rounding_error * std::ranges::max(amplification)};
}

} // namespace talus::coding
