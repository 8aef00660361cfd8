#pragma once

#include "store/remote.hpp"

namespace talus::store {

/// Keys that got a slot without intent. They are pulled into it, and pushed back at the tick.
template <class Scalar>
class Borrowed {
public:
  /// All three must outlive it.
  Borrowed(OwnershipDirectory& directory, Table<Scalar>& table, Remote<Scalar>& remote)
      : directory_(directory), table_(table), remote_(remote) {}

  /// Or `no_slot`.
  Slot find(Key key) const { return slot_of_.find(key); }

  /// Takes a slot for a new key. It is empty until `fetch`.
  Slot add(Key key) {
    const Slot slot = directory_.take_slot();
    slot_of_.insert(key, slot);
    accesses_.push_back({key, slot});
    return slot;
  }

  /// Pulls the keys that were added since the last call, and tells how many there were.
  std::size_t fetch(const std::function<void(Request)>& wait) {
    const std::vector<Access> added(accesses_.begin() + as_pulled_.size() / table_.width(),
                                    accesses_.end());
    if (added.empty())
      return 0;
    table_.reserve(directory_.capacity());
    wait(remote_.pull(added, table_.rows()));
    std::vector<Scalar> pulled;
    table_.read(rows_of(added), pulled);
    as_pulled_.insert(as_pulled_.end(), pulled.begin(), pulled.end());
    return added.size();
  }

  /// Starts to push what has changed, and frees the slots.
  void give_back() {
    const std::vector<Slot> slots = rows_of(accesses_);
    std::vector<Scalar> changes;
    table_.read(slots, changes);
    std::ranges::transform(changes, as_pulled_, changes.begin(), change_since<Scalar>);
    remote_.push(accesses_, changes);
    for (const Slot slot : slots)
      directory_.free_slot(slot);
    slot_of_ = {};
    accesses_.clear();
    as_pulled_.clear();
  }

private:
  OwnershipDirectory& directory_;
  Table<Scalar>& table_;
  Remote<Scalar>& remote_;
  KeyMap slot_of_;
  std::vector<Access> accesses_;
  std::vector<Scalar> as_pulled_;
};

} // namespace talus::store
