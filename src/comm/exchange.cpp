#include "comm/exchange.hpp"

namespace talus::comm {

void share_with_all(const Communicator& comm, std::span<const std::byte> own,
                    const std::function<std::span<std::byte>(int)>& place_of) {
  Transfers transfers(comm);
  for (int distance = 1; distance < comm.size(); ++distance) {
    const int source = (comm.rank() + comm.size() - distance) % comm.size();
    transfers.receive(place_of(source), source, Tag::exchange);
    transfers.send(own, (comm.rank() + distance) % comm.size(), Tag::exchange);
    transfers.wait();
  }
}

PerRank<std::string> exchange(const Communicator& comm, PerRank<std::string> outgoing,
                              std::int64_t* vote) {
  PerRank<std::string> incoming(comm.size());
  std::swap(incoming[comm.rank()], outgoing[comm.rank()]);

  PerRank<std::uint32_t> lengths(comm.size());
  PerRank<char> letters(comm.size());
  for (int peer = 0; peer < comm.size(); ++peer)
    for (const std::string& text : outgoing[peer]) {
      lengths[peer].push_back(static_cast<std::uint32_t>(text.size()));
      letters[peer].insert(letters[peer].end(), text.begin(), text.end());
    }
  lengths = comm::exchange(comm, std::move(lengths), vote);
  letters = comm::exchange(comm, std::move(letters));

  for (int peer = 0; peer < comm.size(); ++peer) {
    auto next = letters[peer].begin();
    for (const std::uint32_t length : lengths[peer]) {
      incoming[peer].emplace_back(next, next + length);
      next += length;
    }
  }
  return incoming;
}

} // namespace talus::comm
