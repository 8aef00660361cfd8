#include "comm/exchange.hpp"

namespace talus::comm {

PerRank<std::string> exchange(const Communicator& comm, PerRank<std::string> outgoing) {
  PerRank<std::string> incoming(comm.size());
  std::swap(incoming[comm.rank()], outgoing[comm.rank()]);

  PerRank<std::uint32_t> lengths(comm.size());
  PerRank<char> letters(comm.size());
  for (int peer = 0; peer < comm.size(); ++peer)
    for (const std::string& text : outgoing[peer]) {
      lengths[peer].push_back(static_cast<std::uint32_t>(text.size()));
      letters[peer].insert(letters[peer].end(), text.begin(), text.end());
    }
  lengths = comm::exchange(comm, std::move(lengths));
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
