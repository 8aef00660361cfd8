#include "store/ownership_directory.hpp"

#include <numeric>

namespace talus::store {

namespace {

// The bits of `wants`.
constexpr std::uint8_t wants_now = 1;
constexpr std::uint8_t wants_next = 2;

/// A verdict is the key's owner from now on, or this.
constexpr int refused = -1;

} // namespace

/// From a rank that wants a key or has a copy of it, to its owner.
struct OwnershipDirectory::Question {
  std::uint64_t key : 61;
  std::uint64_t wants : 2;
  std::uint64_t has_copy : 1;
};

/// The ranks that want one owned key.
struct OwnershipDirectory::Tally {
  struct Demand {
    int ranks = 0;
    int last = 0;
  };

  Slot slot;
  Demand now = {};
  Demand next = {};
  int owner = 0; ///< from now on

  void add(int rank, std::uint8_t wants) {
    if ((wants & wants_now) != 0)
      now = {now.ranks + 1, rank};
    if ((wants & wants_next) != 0)
      next = {next.ranks + 1, rank};
  }
};

OwnershipDirectory::OwnershipDirectory(const Communicator& comm, Key keys, const Options& options,
                                       Statistics& statistics)
    : comm_(comm), keys_(keys), technique_(options.technique), statistics_(statistics),
      scatter_(options.random_homes ? Permutation(keys, golden_ratio) : Permutation()),
      home_(comm.share(keys)), owners_(home_.size(), comm.rank()) {
  residents_.reserve(home_.size());
  for (std::int64_t place = home_.begin; place < home_.end; ++place)
    take_back(static_cast<Key>(scatter_.inverse(place)));
  if (technique_ == Technique::full_replication) {
    intents_.push_back({std::vector<Key>(keys), 0, forever});
    std::iota(intents_.back().keys.begin(), intents_.back().keys.end(), 0);
  }
}

std::vector<int> OwnershipDirectory::look_up_owners(const std::vector<Key>& keys) const {
  statistics_.bytes +=
      static_cast<std::int64_t>(sizeof(Key) + sizeof(int)) *
      std::ranges::count_if(keys, [&](Key key) { return home_of(key) != comm_.rank(); });
  return comm::look_up(
      comm_, keys, [&](Key key) { return home_of(key); }, [&](Key key) { return owner_of(key); });
}

Slot OwnershipDirectory::take_slot() {
  if (free_.empty()) {
    if (residents_.size() == no_slot)
      throw std::length_error("a rank of a store can hold fewer than 2^32 rows; use more ranks");
    free_.push_back(static_cast<Slot>(residents_.size()));
    residents_.emplace_back();
  }
  const Slot slot = free_.back();
  free_.pop_back();
  return slot;
}

void OwnershipDirectory::free_slot(Slot slot) {
  residents_[slot] = {};
  free_.push_back(slot);
}

Slot OwnershipDirectory::admit(Key key) {
  Slot slot = find(key);
  if (slot == no_slot) {
    slot = take_slot();
    residents_[slot].key = key;
    slots_.insert(key, slot);
  }
  return slot;
}

void OwnershipDirectory::evict(Slot slot) {
  slots_.erase(residents_[slot].key);
  free_slot(slot);
}

void OwnershipDirectory::intend(Keys keys, Clock begin, Clock end) {
  // A rank that is alone has everything already.
  if (begin < end && comm_.size() > 1 && technique_ != Technique::full_replication)
    intents_.push_back({{keys.begin(), keys.end()}, begin, end});
}

void OwnershipDirectory::mark_ready() {
  for (const Slot slot : merging_)
    residents_[slot].ready = true;
}

void OwnershipDirectory::mark_wants(Clock clock) {
  for (const Slot slot : wanted_)
    residents_[slot].wants = 0;
  wanted_.clear();
  std::erase_if(intents_, [&](const Intent& intent) { return intent.end <= clock; });
  for (const Intent& intent : intents_) {
    if (intent.begin > clock + 1)
      continue;
    const int wants =
        (intent.begin <= clock ? wants_now : 0) | (intent.end > clock + 1 ? wants_next : 0);
    for (const Key key : intent.keys) {
      const Slot slot = admit(key);
      if (residents_[slot].wants == 0)
        wanted_.push_back(slot);
      residents_[slot].wants |= wants;
    }
  }
}

std::vector<std::pair<Key, Slot>> OwnershipDirectory::shed_surplus() {
  const auto is_idle = [&](Slot slot) {
    return residents_[slot].wants == 0 && residents_[slot].merge_row == no_slot;
  };
  const auto busy = std::ssize(wanted_) + std::ranges::count_if(merging_, [&](Slot slot) {
                      return residents_[slot].wants == 0;
                    });
  std::int64_t surplus = static_cast<std::int64_t>(slots_.size()) - busy - home_.size();
  std::vector<std::pair<Key, Slot>> shed;
  if (surplus <= slack())
    return shed;
  for (Slot slot = 0; slot < residents_.size() && surplus > 0; ++slot)
    if (owns(slot) && is_idle(slot) && home_of(residents_[slot].key) != comm_.rank()) {
      shed.emplace_back(residents_[slot].key, slot);
      evict(slot);
      --surplus;
    }
  return shed;
}

Slot OwnershipDirectory::take_back(Key key) {
  const Slot slot = admit(key);
  residents_[slot].owner = owners_[place_of(key) - home_.begin] = comm_.rank();
  residents_[slot].ready = true;
  return slot;
}

MergePlan OwnershipDirectory::plan() {
  const comm::PerRank<Slot> askers = list_askers();
  MergePlan plan;
  plan.gives = plan.gets = plan.sends = comm::PerRank<Slot>(comm_.size());
  comm::PerRank<Question> questions(comm_.size());
  for (int owner = 0; owner < comm_.size(); ++owner)
    for (const Slot slot : askers[owner]) {
      const Resident& copy = residents_[slot];
      questions[owner].push_back(
          {static_cast<std::uint64_t>(copy.key), copy.wants, copy.ready ? 1U : 0U});
      if (copy.ready)
        plan.gives[owner].push_back(copy.merge_row);
      statistics_.bytes += sizeof(Question) + sizeof(int);
    }
  for (const Slot slot : std::exchange(merging_, {}))
    residents_[slot].merge_row = no_slot;

  questions = comm::exchange(comm_, std::move(questions));
  comm::PerRank<Slot> tally_of(comm_.size());
  const std::vector<Tally> tallies = count_wants(questions, tally_of);
  comm::PerRank<int> verdicts(comm_.size());
  for (int rank = 0; rank < comm_.size(); ++rank)
    for (std::size_t i = 0; i < questions[rank].size(); ++i) {
      const int owner = tallies[tally_of[rank][i]].owner;
      verdicts[rank].push_back(may_hold(rank, questions[rank][i].wants, owner) ? owner : refused);
    }
  adopt_verdicts(askers, comm::exchange_known(comm_, verdicts, comm::lengths_of(askers)), plan);

  const std::vector<Slot> row_of_tally = hand_over(tallies, plan);
  for (int rank = 0; rank < comm_.size(); ++rank)
    for (std::size_t i = 0; i < questions[rank].size(); ++i) {
      if (questions[rank][i].has_copy != 0)
        plan.gets[rank].push_back(row_of_tally[tally_of[rank][i]]);
      if (verdicts[rank][i] != refused)
        plan.sends[rank].push_back(row_of_tally[tally_of[rank][i]]);
    }
  merging_.assign(plan.slots.begin(), plan.slots.begin() + static_cast<std::int64_t>(plan.staying));
  for (Slot row = 0; row < merging_.size(); ++row)
    residents_[merging_[row]].merge_row = row;
  count_replicas();
  return plan;
}

/// By owner: the copies, and the wanted keys that are not here.
comm::PerRank<Slot> OwnershipDirectory::list_askers() {
  comm::PerRank<Slot> askers(comm_.size());
  for (const Slot slot : merging_)
    if (!owns(slot))
      askers[residents_[slot].owner].push_back(slot);
  std::vector<Key> absent;
  for (const Slot slot : wanted_)
    if (residents_[slot].owner == Resident::unknown)
      absent.push_back(residents_[slot].key);
  const std::vector<int> owners = look_up_owners(absent);
  for (std::size_t i = 0; i < absent.size(); ++i)
    askers[owners[i]].push_back(find(absent[i]));
  return askers;
}

std::vector<OwnershipDirectory::Tally>
OwnershipDirectory::count_wants(const comm::PerRank<Question>& questions,
                                comm::PerRank<Slot>& tally_of) {
  std::vector<Tally> tallies;
  for (int rank = 0; rank < comm_.size(); ++rank)
    for (const Question& question : questions[rank]) {
      const Slot slot = find(static_cast<Key>(question.key));
      Slot& index = residents_[slot].merge_row; // borrowed until `hand_over`
      if (index == no_slot) {
        index = static_cast<Slot>(tallies.size());
        tallies.push_back({slot});
      }
      tallies[index].add(rank, question.wants);
      tally_of[rank].push_back(index);
    }
  for (Tally& tally : tallies) {
    tally.add(comm_.rank(), residents_[tally.slot].wants); // last, so that it wins a contest
    tally.owner = choose_owner(tally);
  }
  return tallies;
}

int OwnershipDirectory::choose_owner(const Tally& tally) const {
  const Tally::Demand soonest = tally.now.ranks > 0 ? tally.now : tally.next;
  const bool moves = technique_ == Technique::relocation_only
                         ? soonest.ranks > 0
                         : technique_ == Technique::all && soonest.ranks == 1;
  return moves ? soonest.last : comm_.rank();
}

bool OwnershipDirectory::may_hold(int rank, std::uint8_t wants, int owner) const {
  return rank == owner || (wants != 0 && technique_ != Technique::relocation_only);
}

void OwnershipDirectory::adopt_verdicts(const comm::PerRank<Slot>& askers,
                                        const comm::PerRank<int>& verdicts, MergePlan& plan) {
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const std::int64_t first = std::ssize(plan.slots);
    for (std::size_t i = 0; i < askers[rank].size(); ++i) {
      const Slot slot = askers[rank][i];
      if (verdicts[rank][i] == refused) {
        evict(slot);
        continue;
      }
      Resident& copy = residents_[slot];
      copy.owner = verdicts[rank][i];
      statistics_.relocations += owns(slot) ? 1 : 0;
      plan.slots.push_back(slot);
      plan.fresh.push_back(!copy.ready);
      plan.urgent = plan.urgent || (!copy.ready && (copy.wants & wants_now) != 0);
    }
    plan.takes.push_back({first, std::ssize(plan.slots)});
  }
}

/// Gives the owned keys their rows in the plan, and tells the homes of those that move. The ranks
/// agree on `plan.urgent` in the same exchange.
std::vector<Slot> OwnershipDirectory::hand_over(const std::vector<Tally>& tallies,
                                                MergePlan& plan) {
  struct Move {
    Key key;
    std::int64_t owner;
  };
  std::vector<Move> moves;
  std::vector<Slot> rows(tallies.size(), no_slot);
  for (const bool stays : {true, false}) {
    plan.staying = plan.slots.size();
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      const auto [slot, now, next, owner] = tallies[i];
      if (rows[i] != no_slot || may_hold(comm_.rank(), residents_[slot].wants, owner) != stays)
        continue;
      rows[i] = static_cast<Slot>(plan.slots.size());
      plan.slots.push_back(slot);
      residents_[slot].owner = owner;
      if (owner != comm_.rank())
        moves.push_back({residents_[slot].key, owner});
      if (!stays)
        evict(slot);
    }
  }
  comm::PerRank<Move> by_home(comm_.size());
  for (const Move& move : moves)
    by_home[home_of(move.key)].push_back(move);
  statistics_.bytes +=
      static_cast<std::int64_t>(sizeof(Move) * (moves.size() - by_home[comm_.rank()].size()));
  std::int64_t urgent = plan.urgent ? 1 : 0;
  for (const std::vector<Move>& arrived : comm::exchange(comm_, std::move(by_home), &urgent))
    for (const Move& move : arrived)
      owners_[place_of(move.key) - home_.begin] = static_cast<int>(move.owner);
  plan.urgent = urgent > 0;
  return rows;
}

// A copy that only brings a key to its next owner is no replica.
void OwnershipDirectory::count_replicas() {
  statistics_.live_replicas = 0;
  for (const Slot slot : merging_) {
    Resident& resident = residents_[slot];
    const bool replica = !owns(slot) && (resident.wants & wants_now) != 0;
    statistics_.live_replicas += replica ? 1 : 0;
    statistics_.replicas += replica && !resident.counted ? 1 : 0;
    resident.counted = !owns(slot) && (resident.counted || replica);
  }
}

} // namespace talus::store
