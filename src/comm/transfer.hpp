#pragma once

#include "comm/communicator.hpp"
#include "core/util/timer.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace talus::comm {

/// Keeps apart the kinds of message that can be under way between two ranks at once.
enum class Tag : std::uint8_t {
  exchange,
  counts,
  text,
  file_chunk,
  column_ring,
  column_swap,
  ring_forward,
  ring_backward,
  handshake,
  circulant,
  naive_reduction,
  coded,
  store_changes,
  store_totals,
  mail,
};

/// Sends and receives that are under way. Their buffers must outlive them, and both ends must
/// name the same length, except that a receive of one piece may allow for more. After a timeout,
/// MPI may still touch the buffers whenever it is called.
class Transfers {
public:
  /// Longer messages are split, because MPI counts in `int`.
  static constexpr std::size_t default_piece_bytes = std::size_t{1} << 30;

  explicit Transfers(const Communicator& comm, std::size_t piece_bytes = default_piece_bytes)
      : comm_(comm.handle()), roll_call_(comm.roll_call()),
        timeout_seconds_(comm.timeout_seconds()), is_alone_(comm.size() == 1),
        piece_bytes_(piece_bytes) {}
  Transfers(Transfers&&) = default;
  Transfers& operator=(Transfers&&) = default;
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() = default;

  void send(std::span<const std::byte> bytes, int peer, Tag tag);
  void receive(std::span<std::byte> bytes, int peer, Tag tag);

  // Collectives that do not wait.
  void max_each(std::span<std::int64_t> values);
  void sum_each(std::span<float> values);
  void allgather(std::span<const std::byte> own, std::byte* all);

  /// Lets MPI make progress, and tells whether everything has completed.
  bool done();
  /// Throws a PeerTimeout.
  void wait();
  /// Whether a peer has died, on a communicator made by `tolerating_deaths`. What was under way
  /// then counts as done.
  bool failed() const { return failed_; }

  /// Whether data may still be flowing, to judge by its size. Some transports move one fragment in
  /// each poll, so a rank that slept between polls would slow them tenfold.
  bool may_be_moving() const;

  /// For another operation that does not wait, on so many `bytes`.
  MPI_Request* add_request(std::size_t bytes);

private:
  MPI_Comm comm_;
  RollCall* roll_call_;
  double timeout_seconds_;
  bool is_alone_;
  std::size_t piece_bytes_;
  std::vector<MPI_Request> requests_;
  std::size_t bytes_ = 0; // of the requests
  Timer since_posted_;
  bool failed_ = false;
};

// Text of any length, between two ranks. Both wait.
void send_text(const Communicator& comm, std::string_view text, int peer);
std::string receive_text(const Communicator& comm, int peer);

} // namespace talus::comm
