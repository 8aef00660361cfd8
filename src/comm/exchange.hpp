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

/// `exchange` for ranks that know the `counts` of what they will get, as they do of answers.
template <class T>
PerRank<T> exchange_known(const Communicator& comm, PerRank<T> outgoing,
                          const std::vector<std::int64_t>& counts) {
  static_assert(std::is_trivially_copyable_v<T>);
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

/// Of each list, times `width`.
template <class T>
std::vector<std::int64_t> lengths_of(const PerRank<T>& lists, std::size_t width = 1) {
  std::vector<std::int64_t> lengths(lists.size());
  std::ranges::transform(lists, lengths.begin(), [&](const auto& list) {
    return static_cast<std::int64_t>(list.size() * width);
  });
  return lengths;
}

/// Sends `outgoing[r]` to rank r, and returns what each rank sent here. Any `vote` becomes the
/// largest of all ranks', at no cost. Collective.
template <class T>
PerRank<T> exchange(const Communicator& comm, PerRank<T> outgoing, std::int64_t* vote = nullptr) {
  const std::vector<std::int64_t> counts = comm.alltoall(lengths_of(outgoing), vote);
  return exchange_known(comm, std::move(outgoing), counts);
}

PerRank<std::string> exchange(const Communicator& comm, PerRank<std::string> outgoing,
                              std::int64_t* vote = nullptr);

/// The counts of strings do not tell their lengths.
inline PerRank<std::string> exchange_known(const Communicator& comm, PerRank<std::string> outgoing,
                                           const std::vector<std::int64_t>& /*counts*/) {
  return comm::exchange(comm, std::move(outgoing));
}

/// Sends this rank's `own` bytes to all others, and puts those of rank r into `place_of(r)`. The
/// ranks take p - 1 turns, in each of which a link carries one message. Collective.
void share_with_all(const Communicator& comm, std::span<const std::byte> own,
                    const std::function<std::span<std::byte>(int)>& place_of);

/// The items of a round: a few megabytes, which bounds the buffers of what the round exchanges.
inline std::int64_t round_length(std::size_t item_bytes) {
  constexpr std::size_t round_bytes = std::size_t{1} << 21;
  return static_cast<std::int64_t>(std::max<std::size_t>(1, round_bytes / item_bytes));
}

/// Calls `round(range)` for consecutive ranges of `count` items, equally often on all ranks.
template <class Round>
void in_rounds(const Communicator& comm, std::int64_t count, std::size_t item_bytes, Round round) {
  const std::int64_t length = round_length(item_bytes);
  const std::int64_t longest = comm.max(count);
  for (std::int64_t begin = 0; begin < longest; begin += length)
    round(Range{std::min(begin, count), std::min(begin + length, count)});
}

/// `in_rounds` with no collective of its own. Each `round(range, exchange)` must call
/// `exchange(lists)` once, which also finds out whether any rank has more.
template <class Round>
void exchange_in_rounds(const Communicator& comm, std::int64_t count, std::size_t item_bytes,
                        Round round) {
  const std::int64_t length = round_length(item_bytes);
  std::int64_t longest = count;
  for (std::int64_t begin = 0; begin == 0 || begin < longest; begin += length)
    round(Range{std::min(begin, count), std::min(begin + length, count)},
          [&](auto lists) { return comm::exchange(comm, std::move(lists), &longest); });
}

/// Takes a row of `width` values for each key to the rank `owner(key)`. `pack(i, row)` fills the
/// row of `keys[i]`, and `accept(key, row)` is called where it arrives. Collective.
template <class T, class Key, class Owner, class Pack, class Accept>
void deliver(const Communicator& comm, const std::vector<Key>& keys, std::size_t width, Owner owner,
             Pack pack, Accept accept) {
  exchange_in_rounds(comm, std::ssize(keys), sizeof(Key) + width * sizeof(T),
                     [&](Range range, const auto& swap) {
                       PerRank<Key> sent_keys(comm.size());
                       PerRank<T> rows(comm.size());
                       for (std::int64_t i = range.begin; i < range.end; ++i) {
                         const int peer = owner(keys[i]);
                         sent_keys[peer].push_back(keys[i]);
                         rows[peer].resize(rows[peer].size() + width);
                         pack(i, rows[peer].data() + rows[peer].size() - width);
                       }
                       const PerRank<Key> arrived = swap(std::move(sent_keys));
                       rows = exchange_known(comm, std::move(rows), lengths_of(arrived, width));
                       for (int peer = 0; peer < comm.size(); ++peer)
                         for (std::size_t i = 0; i < arrived[peer].size(); ++i)
                           accept(arrived[peer][i], rows[peer].data() + i * width);
                     });
}

/// `deliver` for bare items: `accept(item)` is called on the rank `owner(item)`.
template <class Items, class Owner, class Accept>
void deliver(const Communicator& comm, const Items& items, Owner owner, Accept accept) {
  using Item = typename Items::value_type;
  exchange_in_rounds(comm, std::ssize(items), sizeof(Item), [&](Range range, const auto& swap) {
    PerRank<Item> outgoing(comm.size());
    for (std::int64_t i = range.begin; i < range.end; ++i)
      outgoing[owner(items[i])].push_back(items[i]);
    for (const auto& arrived : swap(std::move(outgoing)))
      for (const Item& item : arrived)
        accept(item);
  });
}

/// Takes each item of `list`, which is like a PieceList, to the rank `owner(item)`, and frees the
/// list as it goes.
template <class List, class Owner>
List redistribute(const Communicator& comm, List list, Owner owner) {
  if (comm.size() == 1)
    return list;
  List arrived;
  const std::int64_t rounds = comm.max(std::int64_t{list.pieces()});
  for (int piece = 0; piece < rounds; ++piece) {
    const bool any = piece < list.pieces();
    deliver(comm, any ? list.piece(piece) : decltype(list.piece(0))(), owner,
            [&](const auto& item) { arrived.push_back(item); });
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
  exchange_in_rounds(comm, std::ssize(keys), sizeof(Key) + width * sizeof(T),
                     [&](Range range, const auto& swap) {
                       PerRank<Key> questions(comm.size());
                       for (std::int64_t i = range.begin; i < range.end; ++i)
                         questions[owner(keys[i])].push_back(keys[i]);
                       const std::vector<std::int64_t> answers = lengths_of(questions, width);
                       questions = swap(std::move(questions));

                       PerRank<T> rows(comm.size());
                       for (int peer = 0; peer < comm.size(); ++peer) {
                         rows[peer].resize(questions[peer].size() * width);
                         for (std::size_t i = 0; i < questions[peer].size(); ++i)
                           answer(questions[peer][i], rows[peer].data() + i * width);
                       }
                       rows = exchange_known(comm, std::move(rows), answers);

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
