#pragma once

#include "comm/exchange.hpp"
#include "core/util/random.hpp"
#include "store/key_map.hpp"

#include <talus/store/store.hpp>

#include <list>

namespace talus::store {

/// What a rank knows about the key in one of its slots.
struct Resident {
  static constexpr int unknown = -1;

  Key key = -1;
  int owner = unknown;      ///< any other rank makes this a copy
  Slot merge_row = no_slot; ///< in the last plan
  std::uint8_t wants = 0;
  bool ready = false;   ///< whether the slot holds the row yet
  bool counted = false; ///< as a replica
};

/// Who sends which rows in one merge. Its rows are first the copies, by owner, and then the owned
/// keys that other ranks have asked about.
struct MergePlan {
  std::vector<Slot> slots;   ///< of the rows
  std::vector<bool> fresh;   ///< for each copy: whether its slot is still empty
  std::size_t staying = 0;   ///< the rows after so many have moved away
  std::vector<Range> takes;  ///< for each rank, the rows whose totals it sends here
  comm::PerRank<Slot> gives; ///< rows of the previous merge, whose changes go to that rank
  comm::PerRank<Slot> gets;  ///< rows whose changes come from that rank
  comm::PerRank<Slot> sends; ///< rows whose totals go to that rank
  bool urgent = false;       ///< whether some rank needs a fresh row in this very window
};

/// Decides where keys are, and knows no values.
///
/// Each key has a fixed home, which knows its owner. The owner holds the main row, and decides on
/// moves and copies, which happen only at a tick.
class OwnershipDirectory {
public:
  /// `comm` and `statistics` must outlive it. The home keys start in the first slots.
  OwnershipDirectory(const Communicator& comm, Key keys, const Options& options,
                     Statistics& statistics);

  int home_of(Key key) const { return comm_.owner(keys_, place_of(key)); }
  /// Only at the key's home.
  int owner_of(Key key) const { return owners_[place_of(key) - home_.begin]; }
  /// Collective.
  std::vector<int> look_up_owners(const std::vector<Key>& keys) const;

  Slot find(Key key) const { return slots_.find(key); }
  const Resident& at(Slot slot) const { return residents_[slot]; }
  bool owns(Slot slot) const { return residents_[slot].owner == comm_.rank(); }
  /// How many rows the table needs, and how many of them are in use.
  std::size_t capacity() const { return residents_.size(); }
  std::size_t in_use() const { return residents_.size() - free_.size(); }

  /// A slot that belongs to no key.
  Slot take_slot();
  void free_slot(Slot slot);

  void intend(Keys keys, Clock begin, Clock end);

  /// Whether `shed_surplus` could find any at the next tick.
  bool may_have_surplus() const {
    return static_cast<std::int64_t>(slots_.size()) - home_.size() > slack();
  }

  // A tick makes these calls, in this order.

  /// The rows of the last plan have arrived.
  void mark_ready();
  /// Gives a slot to each key that is wanted at `clock` or the one after.
  void mark_wants(Clock clock);
  /// Gives up idle keys, if far more than this rank's share have gathered here. Their slots keep
  /// their rows until the next one is taken.
  std::vector<std::pair<Key, Slot>> shed_surplus();
  /// Takes back a key whose home this is.
  Slot take_back(Key key);
  /// Collective.
  MergePlan plan();

private:
  struct Intent {
    std::vector<Key> keys;
    Clock begin;
    Clock end;
  };
  struct Question;
  struct Tally;

  std::int64_t place_of(Key key) const { return static_cast<std::int64_t>(scatter_(key)); }
  /// The surplus that is tolerated, so that the search for it is rare.
  std::int64_t slack() const { return home_.size() / 4; }
  Slot admit(Key key);
  void evict(Slot slot);
  comm::PerRank<Slot> list_askers();
  std::vector<Tally> count_wants(const comm::PerRank<Question>& questions,
                                 comm::PerRank<Slot>& tally_of);
  int choose_owner(const Tally& tally) const;
  bool may_hold(int rank, std::uint8_t wants, int owner) const;
  void adopt_verdicts(const comm::PerRank<Slot>& askers, const comm::PerRank<int>& verdicts,
                      MergePlan& plan);
  std::vector<Slot> hand_over(const std::vector<Tally>& tallies, MergePlan& plan);
  void count_replicas();

  const Communicator& comm_;
  Key keys_;
  Technique technique_;
  Statistics& statistics_;
  Permutation scatter_;
  Range home_;              ///< in the order of `scatter_`
  std::vector<int> owners_; ///< of the home keys
  KeyMap slots_;
  std::vector<Resident> residents_;
  std::vector<Slot> free_;
  std::list<Intent> intents_;
  std::vector<Slot> wanted_;
  std::vector<Slot> merging_; ///< what stayed of the last plan's slots
};

} // namespace talus::store
