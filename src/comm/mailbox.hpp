#pragma once

#include "comm/transfer.hpp"

#include <deque>
#include <list>
#include <optional>

namespace talus::comm {

/// Messages that nobody expects, of any length below 2^31 bytes. Those from one rank keep their
/// order. Nothing here waits.
class Mailbox {
public:
  using Bytes = std::vector<std::byte>;

  explicit Mailbox(MPI_Comm comm) : comm_(comm) {}
  explicit Mailbox(const Communicator& comm) : Mailbox(comm.handle()) {}

  void send(int peer, Bytes bytes);
  std::optional<Bytes> receive();
  /// Whether MPI has let go of all that was sent.
  bool flushed();

private:
  struct Parcel {
    Bytes bytes;
    MPI_Request request = MPI_REQUEST_NULL;

    bool done();
  };

  MPI_Comm comm_;
  std::list<Parcel> outgoing_;
  std::deque<Parcel> incoming_;
};

} // namespace talus::comm
