#pragma once

#include "coding/construction.hpp"
#include "core/util/range.hpp"

namespace talus::coding {

/// Who reports to whom, by rank. Rank 0 is the root, and the children of a rank are its group. A
/// worker with a group is a relay: it holds no data, and sends its group's decoded sum on.
///
/// All leaves have the same depth, and the groups of a level differ by at most one member.
/// Otherwise some workers would hold far more data than others, and be stragglers in every round.
class Tree {
public:
  /// Has as few levels as groups of at most `group_size` allow. 0 puts all workers into one group.
  Tree(int workers, int group_size);

  int workers() const { return starts_.back() - 1; }
  int levels() const { return static_cast<int>(starts_.size()) - 2; }
  int smallest_group() const;

  int parent(int rank) const;
  Range group(int rank) const;

private:
  int level_of(int rank) const;
  int width(int level) const { return starts_[level + 1] - starts_[level]; }

  std::vector<int> starts_{0, 1}; ///< the first rank of each level, and then the end
};

/// CodedReduce (Reisizadeh, Prakash, Pedarsani and Avestimehr, 2019). Each group shares out its
/// parent's weighted partitions by the code that `code_of` gives for its size.
Construction make_tree(const Tree& tree, const std::function<Construction(int)>& code_of);

} // namespace talus::coding
