#pragma once

#include "comm/transfer.hpp"
#include "core/memory/piece_list.hpp"

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

namespace talus::comm {

/// A list for, or from, each rank.
template <class T>
using PerRank = std::vector<std::vector<T>>;

/// Sends `outgoing[r]` to rank r, and returns what each rank sent here. Collective.
template <class T>
PerRank<T> exchange(const Communicator& comm, PerRank<T> outgoing) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::vector<std::int64_t> counts;
  counts.reserve(outgoing.size());
  for (const auto& list : outgoing)
    counts.push_back(std::ssize(list));
  counts = comm.alltoall(counts);

  PerRank<T> incoming(comm.size());
  incoming[comm.rank()] = std::move(outgoing[comm.rank()]);
  Transfers transfers(comm);
  for (int distance = 1; distance < comm.size(); ++distance) {
    const int peer = (comm.rank() + distance) % comm.size();
    incoming[peer].resize(counts[peer]);
    transfers.receive(std::as_writable_bytes(std::span(incoming[peer])), peer, Tag::exchange);
    transfers.send(std::as_bytes(std::span(outgoing[peer])), peer, Tag::exchange);
  }
  transfers.wait();
  return incoming;
}

PerRank<std::string> exchange(const Communicator& comm, PerRank<std::string> outgoing);

/// Calls `round(range)` for consecutive ranges of `count` items, equally often on all ranks.
/// A range holds a few megabytes, which bounds the buffers of whatever `round` exchanges.
template <class Round>
void in_rounds(const Communicator& comm, std::int64_t count, std::size_t item_bytes, Round round) {
  constexpr std::size_t round_bytes = std::size_t{1} << 21;
  const auto length = static_cast<std::int64_t>(std::max<std::size_t>(1, round_bytes / item_bytes));
  const std::int64_t longest = comm.max(count);
  for (std::int64_t begin = 0; begin < longest; begin += length)
    round(Range{std::min(begin, count), std::min(begin + length, count)});
}

/// Takes a row of `width` values for each key to the rank `owner(key)`. `pack(i, row)` fills the
/// row of `keys[i]`, and `accept(key, row)` is called where it arrives. Collective.
template <class T, class Key, class Owner, class Pack, class Accept>
void deliver(const Communicator& comm, const std::vector<Key>& keys, std::size_t width, Owner owner,
             Pack pack, Accept accept) {
  in_rounds(comm, std::ssize(keys), sizeof(Key) + width * sizeof(T), [&](Range range) {
    PerRank<Key> sent_keys(comm.size());
    PerRank<T> rows(comm.size());
    for (std::int64_t i = range.begin; i < range.end; ++i) {
      const int peer = owner(keys[i]);
      sent_keys[peer].push_back(keys[i]);
      rows[peer].resize(rows[peer].size() + width);
      pack(i, rows[peer].data() + rows[peer].size() - width);
    }
    const PerRank<Key> arrived = comm::exchange(comm, std::move(sent_keys));
    rows = comm::exchange(comm, std::move(rows));
    for (int peer = 0; peer < comm.size(); ++peer)
      for (std::size_t i = 0; i < arrived[peer].size(); ++i)
        accept(arrived[peer][i], rows[peer].data() + i * width);
  });
}

/// `deliver` for bare items: `accept(item)` is called on the rank `owner(item)`.
template <class Items, class Owner, class Accept>
void deliver(const Communicator& comm, const Items& items, Owner owner, Accept accept) {
  using Item = typename Items::value_type;
  in_rounds(comm, std::ssize(items), sizeof(Item), [&](Range range) {
    PerRank<Item> outgoing(comm.size());
    for (std::int64_t i = range.begin; i < range.end; ++i)
      outgoing[owner(items[i])].push_back(items[i]);
    for (const auto& arrived : comm::exchange(comm, std::move(outgoing)))
      for (const Item& item : arrived)
        accept(item);
  });
}

/// Takes each item of `list` to the rank `owner(item)`, and frees the list as it goes.
template <class Item, class Owner>
PieceList<Item> redistribute(const Communicator& comm, PieceList<Item> list, Owner owner) {
  if (comm.size() == 1)
    return list;
  PieceList<Item> arrived;
  const std::int64_t rounds = comm.max(std::int64_t{list.pieces()});
  for (int piece = 0; piece < rounds; ++piece) {
    const bool any = piece < list.pieces();
    deliver(comm, any ? list.piece(piece) : std::span<Item>(), owner,
            [&](const Item& item) { arrived.push_back(item); });
    if (any)
      list.free_piece(piece);
  }
  return arrived;
}

/// Gets a row of `width` values for each key from the rank `owner(key)`, where `answer(key, row)`
/// fills it. `accept(i, row)` is then called for `keys[i]`, in order. Collective.
template <class T, class Key, class Owner, class Answer, class Accept>
void fetch(const Communicator& comm, const std::vector<Key>& keys, std::size_t width, Owner owner,
           Answer answer, Accept accept) {
  in_rounds(comm, std::ssize(keys), sizeof(Key) + width * sizeof(T), [&](Range range) {
    PerRank<Key> questions(comm.size());
    for (std::int64_t i = range.begin; i < range.end; ++i)
      questions[owner(keys[i])].push_back(keys[i]);
    questions = comm::exchange(comm, std::move(questions));

    PerRank<T> rows(comm.size());
    for (int peer = 0; peer < comm.size(); ++peer) {
      rows[peer].resize(questions[peer].size() * width);
      for (std::size_t i = 0; i < questions[peer].size(); ++i)
        answer(questions[peer][i], rows[peer].data() + i * width);
    }
    rows = comm::exchange(comm, std::move(rows));

    std::vector<std::size_t> taken(comm.size());
    for (std::int64_t i = range.begin; i < range.end; ++i) {
      const int peer = owner(keys[i]);
      accept(i, rows[peer].data() + taken[peer]++ * width);
    }
  });
}

/// `fetch` for one value a key: returns `answer(key)` as the key's owner sees it.
template <class Key, class Owner, class Answer>
auto look_up(const Communicator& comm, const std::vector<Key>& keys, Owner owner, Answer answer) {
  using T = std::decay_t<std::invoke_result_t<Answer, const Key&>>;
  std::vector<T> values(keys.size());
  fetch<T>(
      comm, keys, 1, owner, [&](const Key& key, T* value) { *value = answer(key); },
      [&](std::int64_t i, T* value) { values[i] = std::move(*value); });
  return values;
}

} // namespace talus::comm
