#include "support/fixtures.hpp"

#include "comm/exchange.hpp"
#include "store/key_map.hpp"
#include "store/service.hpp"

#include <talus/store/store.hpp>

#include <cmath>
#include <map>
#include <numeric>
#include <random>

namespace talus::test {
namespace {

using store::Key;
using store::Technique;
using Store = store::Store<double>;
using KeyList = std::vector<Key>;

KeyList keys_from(Key begin, Key end) {
  KeyList keys(end - begin);
  std::iota(keys.begin(), keys.end(), begin);
  return keys;
}

Matrix<double> matrix_of(const std::vector<double>& values, std::size_t width) {
  const Matrix<double> matrix("talus::test::rows", values.size() / width, width);
  Kokkos::deep_copy(Vector<double>(matrix.data(), values.size()), to_device(values));
  return matrix;
}

std::vector<double> values_of(const Matrix<double>& matrix) {
  return to_host(Vector<double>(matrix.data(), matrix.size()));
}

std::vector<double> pulled(Store& store, const KeyList& keys, std::size_t width = 1) {
  const Matrix<double> values("talus::test::pulled", keys.size(), width);
  store.pull(keys, values);
  return values_of(values);
}

/// Adds through the slots, as a kernel would, and returns what it saw first.
std::vector<double> add_in_place(Store& store, const KeyList& keys,
                                 const std::vector<double>& updates) {
  const auto [table, device_slots] = store.slots(keys);
  std::vector<std::uint32_t> slots(keys.size());
  Kokkos::deep_copy(HostVector<std::uint32_t>(slots.data(), slots.size()), device_slots);
  std::vector<double> rows = values_of(table);
  store.progress(); // must leave the rows alone
  const std::size_t width = table.extent(1);
  std::vector<double> seen;
  for (const std::uint32_t slot : slots)
    seen.insert(seen.end(), rows.data() + slot * width, rows.data() + (slot + 1) * width);
  for (std::size_t at = 0; at < updates.size(); ++at)
    rows[slots[at / width] * width + at % width] += updates[at];
  Kokkos::deep_copy(table, matrix_of(rows, width));
  return seen;
}

/// Random use of a store, in which rank r adds only to element r of a row. So each value that is
/// read says how far it has followed one writer.
class Workout {
public:
  static constexpr Key keys = 23;

  Workout(const Context& context, const store::Options& options, unsigned seed)
      : comm_(communicator_of(context)), width_(comm_.size()),
        store_(context, keys, comm_.size(), options), random_(seed * 100 + comm_.rank()),
        shared_(seed), own_(keys) {}

  void run() {
    for (int tick = 0; tick < 25; ++tick) {
      for (auto actions = random_() % 6; actions > 0; --actions)
        act();
      for (const Pending& pending : std::exchange(pending_, {})) {
        if (!store_.test(pending.request))
          store_.wait(pending.request);
        note_read(pending.keys, values_of(pending.values), pending.own);
      }
      history_.insert(history_.end(), own_.begin(), own_.end());
      const bool synchronizes = shared_() % 5 == 0;
      synchronizes ? store_.synchronize() : store_.advance();
      // Reads now include the writes of so many ticks.
      promised_ = synchronizes ? tick + 1 : std::max(promised_, window_began_);
      window_began_ = synchronizes ? window_began_ : tick + 1;
    }
    store_.synchronize();
    const std::vector<double> last = pulled(store_, keys_from(0, keys), width_);
    store_.synchronize();
    check(last);
  }

private:
  struct Pending {
    KeyList keys;
    Matrix<double> values;
    std::vector<double> own;
    store::Request request;
  };

  struct Read {
    Key key;
    std::size_t writer;
    double value;
    int promised;
    std::size_t tick;
  };

  void act() {
    KeyList batch(random_() % 7);
    const auto favourite = static_cast<Key>(random_() % keys); // so that keys meet and repeat
    std::ranges::generate(batch,
                          [&] { return static_cast<Key>((favourite + random_() % 5) % keys); });
    const auto kind = random_() % 7;
    if (kind < 2) {
      const store::Clock begin = store_.clock() + static_cast<int>(random_() % 4);
      store_.intend(batch, begin, begin + static_cast<int>(random_() % 5));
    } else if (kind == 2) {
      note_read(batch, pulled(store_, batch, width_), own_);
    } else if (kind == 3) {
      const Matrix<double> values("talus::test::pulled", batch.size(), width_);
      pending_.push_back({batch, values, own_, store_.start_pull(batch, values)});
    } else {
      write(batch, kind);
    }
  }

  void write(const KeyList& batch, std::size_t kind) {
    const std::vector<double> before = own_;
    std::vector<double> updates(batch.size() * width_);
    for (std::size_t i = 0; i < batch.size(); ++i)
      own_[batch[i]] += updates[i * width_ + comm_.rank()] =
          static_cast<double>(1 + random_() % 1000);
    if (kind == 4)
      store_.push(batch, matrix_of(updates, width_));
    else if (kind == 5)
      store_.start_push(batch, matrix_of(updates, width_));
    else
      note_read(batch, add_in_place(store_, batch, updates), before);
  }

  void note_read(const KeyList& batch, const std::vector<double>& values,
                 const std::vector<double>& own) {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      EXPECT_EQ(values[i * width_ + comm_.rank()], own[batch[i]])
          << "own writes to key " << batch[i];
      for (std::size_t writer = 0; writer < width_; ++writer)
        reads_.push_back(
            {batch[i], writer, values[i * width_ + writer], promised_, history_.size() / keys});
    }
  }

  void check(const std::vector<double>& last) const {
    const auto histories = comm::exchange(comm_, comm::PerRank<double>(comm_.size(), history_));
    for (std::size_t at = 0; at < last.size(); ++at)
      EXPECT_EQ(last[at], histories[at % width_][history_.size() - keys + at / width_])
          << "sum of key " << at / width_;
    for (const Read& read : reads_) {
      const auto written_by = [&](std::size_t ticks) {
        return ticks == 0 ? 0 : histories[read.writer][(ticks - 1) * keys + read.key];
      };
      EXPECT_GE(read.value, written_by(read.promised)) << "too stale";
      EXPECT_LE(read.value, written_by(read.tick + 1));
    }
  }

  const Communicator& comm_;
  std::size_t width_;
  Store store_;
  std::mt19937 random_;
  std::mt19937 shared_;
  std::vector<double> own_;     ///< what this rank has added to each key
  std::vector<double> history_; ///< `own_` at each tick
  std::vector<Pending> pending_;
  std::vector<Read> reads_;
  int promised_ = 0;
  int window_began_ = 0;
};

class Stores : public Parallel {
public:
  /// This rank's part of 40 keys a rank, after `turns` moves round the ranks.
  KeyList block(std::int64_t turns) const {
    const Key first = (comm.rank() + turns) % comm.size() * 40;
    return keys_from(first, first + 40);
  }

  Key keys = Key{40} * comm.size();
  std::int64_t others = comm.size() - 1;
};

TEST_F(Stores, RandomUseKeepsEveryGuarantee) {
  const std::vector<Context> shapes = all_shapes(context);
  for (const Technique technique : {Technique::all, Technique::replication_only,
                                    Technique::relocation_only, Technique::full_replication})
    for (unsigned seed = 0; seed < (technique == Technique::all ? 24 : 6); ++seed) {
      SCOPED_TRACE(testing::Message()
                   << "technique " << static_cast<int>(technique) << ", seed " << seed);
      Workout(shapes[seed % shapes.size()], {.technique = technique, .random_homes = seed % 2 == 1},
              seed)
          .run();
    }
}

TEST_F(Stores, DisjointIntentsRelocateAndNeverReplicate) {
  Store store(context, keys, 1);
  for (int clock = 1; clock <= 6; ++clock)
    store.intend(block(clock), clock, clock + 1);
  for (int clock = 1; clock <= 6; ++clock) {
    store.advance();
    add_in_place(store, block(clock), std::vector<double>(40, 1));
  }
  store.synchronize();
  const store::Statistics counts = store.statistics();
  EXPECT_EQ(counts.relocations, others > 0 ? 6 * 40 : 0);
  EXPECT_EQ(std::tie(counts.replicas, counts.remote_accesses, counts.local_accesses),
            std::tuple(0, 0, 6 * 40));
  EXPECT_EQ(counts.resident_rows, 40);
  EXPECT_EQ(pulled(store, keys_from(0, keys)), std::vector<double>(keys, 6));
}

TEST_F(Stores, ReplicasLastAsLongAsTheirIntent) {
  Store store(context, keys, 8);
  store.intend(keys_from(0, 10), 3, 5);
  for (int clock = 1; clock <= 6; ++clock) {
    store.advance();
    const store::Statistics counts = store.statistics();
    const int copies = comm.is_root() ? 0 : 10;
    EXPECT_EQ(counts.live_replicas, clock == 3 || clock == 4 ? copies : 0) << clock;
    EXPECT_EQ(counts.resident_rows, 40 + (clock >= 2 && clock <= 4 ? copies : 0)) << clock;
  }
  EXPECT_EQ(comm.sum(store.statistics().replicas), 10 * others);
  EXPECT_EQ(comm.sum(store.statistics().relocations), 0);
  EXPECT_GE(comm.sum(store.statistics().bytes), 6 * others * 10 * 8 * 8); // three times each way
}

TEST_F(Stores, EachTechniqueDoesWhatItSays) {
  // Every rank wants key 0, and the next rank's last key.
  const auto counts_under = [&](Technique technique) {
    Store store(context, keys, 1, {technique});
    const KeyList wanted{0, block(1).back()};
    store.intend(wanted, 0, store::forever);
    store.synchronize();
    pulled(store, wanted);
    store.synchronize();
    const store::Statistics counts = store.statistics();
    return std::array{comm.sum(counts.relocations), comm.sum(counts.live_replicas),
                      comm.sum(counts.remote_accesses)};
  };
  const std::int64_t moved = others > 0 ? comm.size() : 0;
  EXPECT_THAT(counts_under(Technique::all), testing::ElementsAre(moved, others, 0));
  EXPECT_THAT(counts_under(Technique::replication_only),
              testing::ElementsAre(0, others + moved, 0));
  EXPECT_THAT(counts_under(Technique::relocation_only), testing::ElementsAre(moved, 0, others));
  EXPECT_THAT(counts_under(Technique::full_replication), testing::ElementsAre(0, keys * others, 0));

  for (const bool random_homes : {false, true}) {
    Store store(context, keys, 1, {.random_homes = random_homes});
    pulled(store, block(0));
    EXPECT_EQ(store.statistics().remote_accesses > 0, random_homes && others > 0);
  }
}

// If a tick waited for its merge, the first read would see the pushes of all ranks.
TEST_F(Stores, TheRowsOfTheNextWindowTravelDuringThisOne) {
  Store store(context, keys, 1);
  store.intend(keys_from(0, 1), 0, store::forever);
  store.synchronize();
  store.push(keys_from(0, 1), matrix_of({1}, 1));
  store.advance();
  EXPECT_EQ(pulled(store, {0}), std::vector<double>{1});
  store.advance();
  EXPECT_EQ(pulled(store, {0}), std::vector<double>{1.0 * comm.size()});
}

TEST_F(Stores, IdleKeysDoNotPileUpOnOneRank) {
  Store store(context, 10 * keys, 1);
  for (int clock = 1; clock <= keys + 2; ++clock) {
    const KeyList wanted = comm.is_root() && clock <= keys
                               ? keys_from(Key{10} * (clock - 1), Key{10} * clock)
                               : KeyList();
    store.intend(wanted, clock, clock + 1);
    store.advance();
    add_in_place(store, wanted, std::vector<double>(wanted.size(), 3));
    EXPECT_LE(store.statistics().resident_rows, 400 * 5 / 4 + 20);
  }
  store.synchronize();
  EXPECT_EQ(pulled(store, keys_from(0, 10 * keys)), std::vector<double>(10 * keys, 3));
}

TEST_F(Stores, AssignOverwritesExactlyWhereverTheKeysAre) {
  Store store(context, keys, 1);
  store.intend(keys_from(30, keys), 0, store::forever);
  store.advance();
  store.push(keys_from(0, keys), matrix_of(std::vector<double>(keys, INFINITY), 1));
  for (int round = 0; round < 2;
       ++round) { // reading through replicas and borrowed slots changes nothing
    store.synchronize();
    EXPECT_EQ(add_in_place(store, keys_from(0, keys), {}), std::vector<double>(keys, INFINITY));
  }
  store.synchronize();
  store.push(keys_from(0, keys), matrix_of(std::vector<double>(keys, NAN), 1));
  store.assign(block(1), matrix_of(std::vector<double>(40, 0.1), 1));
  EXPECT_EQ(pulled(store, keys_from(0, keys)), std::vector<double>(keys, 0.1));
}

TEST_F(Stores, LongBatchesAndTwoStoresAtOnce) {
  constexpr int width = 1000;
  Store first(context, keys, width);
  const KeyList batch(300, keys - 1);
  const auto push_from_root = [&] { // while the others wait in the other store
    if (comm.is_root())
      first.push(batch, matrix_of(std::vector<double>(batch.size() * width, 1), width));
  };
  push_from_root();
  Store second(context, 0, 1);
  push_from_root();
  second.advance();
  first.synchronize();
  EXPECT_EQ(pulled(first, batch, width), std::vector<double>(batch.size() * width, 600));
}

TEST_F(Stores, MistakesAreErrorsThatChangeNothing) {
  using testing::ThrowsMessage;
  Store store(context, keys, 2);
  const auto refused = [](const char* cause) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(cause));
  };
  EXPECT_THAT([&] { store.push(KeyList({0, keys}), matrix_of({1, 1, 1, 1}, 2)); },
              refused("is unknown"));
  EXPECT_THAT([&] { store.push(KeyList{0}, matrix_of({1, 1, 1}, 3)); },
              refused("rows of length 2, but got 1 of length 3"));
  EXPECT_THAT([&] { store.pull(KeyList{0}, matrix_of({1, 1, 1, 1}, 2)); },
              refused("expected 1 rows"));
  EXPECT_THAT([&] { store.slots(KeyList{-1}); }, refused("key -1 is unknown"));
  EXPECT_THAT([&] { store.intend(KeyList{keys}, 0, 1); }, refused("is unknown"));
  EXPECT_THAT([&] { store.intend(KeyList{0}, 2, 1); }, refused("before it begins"));
  EXPECT_THAT(
      error_of([&] { store.assign(KeyList{comm.is_root() ? keys : 0}, matrix_of({1, 1}, 2)); }),
      HasSubstr("is unknown"));
  EXPECT_EQ(pulled(store, {0}, 2), std::vector<double>(2));
  store.synchronize();
  EXPECT_THAT(error_of([&] { Store(context, 1, 0); }), HasSubstr("the width must be"));
  if (others > 0) {
    EXPECT_THAT(error_of([&] { Store(context, comm.rank(), 1); }),
                HasSubstr("disagree on the store"));
    EXPECT_THAT(error_of([&] { comm.is_root() ? store.advance() : store.synchronize(); }),
                HasSubstr("disagree on their calls"));
  }
}

TEST_F(Stores, IndicesOutlastFurtherSlots) {
  Store store(context, keys, 1);
  const auto first = store.slots(block(1));
  const auto latest = store.slots(keys_from(0, keys));
  std::uint32_t index = 0;
  Kokkos::deep_copy(index, Kokkos::subview(first.indices, 0));
  Kokkos::deep_copy(Kokkos::subview(latest.rows, index, 0), 7.0);
  store.synchronize();
  EXPECT_EQ(pulled(store, {0, 1}), (std::vector<double>{7, 0}));
}

TEST(Services, AWaitHasADeadline) {
  EXPECT_THROW(store::Service::wait_until(Communicator(MPI_COMM_SELF, 0.01), [] { return false; }),
               PeerTimeout);
}

TEST(KeyMaps, BehaveLikeAStandardMap) {
  std::mt19937 random(1);
  store::KeyMap map;
  std::map<Key, store::Slot> expected;
  for (store::Slot step = 0; step < 20'000; ++step) {
    const auto key = static_cast<Key>(random() % 300) << (random() % 2 * 40);
    ASSERT_EQ(map.find(key), expected.contains(key) ? expected[key] : store::no_slot);
    if (expected.erase(key) > 0)
      map.erase(key);
    else
      map.insert(key, expected[key] = step);
  }
}

} // namespace
} // namespace talus::test
