#pragma once

#include "collectives/algorithms/circulant.hpp"

#include <optional>
#include <string>
#include <vector>

namespace talus::collectives {

/// The start of an operation: the ranks compare signatures, and all reach the same verdict before
/// any data is changed. Small data travels with the signatures.
///
/// On a node's boards, each rank reads everyone's in one hop, and sums the data in ring order.
/// Between nodes, signatures and data take the hops of a circulant reduce-scatter, which are the
/// same for every operation. So ranks that disagree still meet each other's messages.
class Handshake {
public:
  /// Whether `operation` takes the hops of `RingNetwork::everyone`, and no others.
  static bool is_small_message(const Operation& operation) {
    return !operation.on_device && operation.bytes() <= most_message_bytes;
  }

  explicit Handshake(const RingNetwork& network);

  void begin(const Operation& operation);
  Advance advance(bool may_message);

  // Once finished:
  /// Empty if the ranks agree.
  std::string disagreement() const;
  /// What is left to do of the operation, if anything.
  std::optional<Collective> remainder() const;

private:
  enum class Stage : std::uint8_t { announce, compare, delay };
  static constexpr std::size_t signature_size = std::tuple_size_v<Operation::Signature>;
  static constexpr std::size_t most_message_bytes = std::size_t{1} << 18;
  /// The largest of each element of the signatures, then the largest of each negated.
  using Extremes = std::array<std::int64_t, 2 * signature_size>;

  Board::Notice& notice(int rank) const { return network_.board(rank).notices[operations_ % 2]; }
  bool agreed() const;
  void advance_on_boards();
  void combine_on_boards() const;
  void send_round();
  void accept_round();

  const RingNetwork& network_;
  Rounds rounds_;
  comm::Transfers transfers_;
  HostMatrix<char> inboxes_; ///< a row for each hop of a round
  std::vector<std::vector<std::byte>> outboxes_;
  std::vector<std::byte> sums_;
  std::int64_t operations_ = 0;

  Operation operation_;
  Chunks chunks_;
  bool carries_data_ = false;
  Stage stage_ = Stage::announce;
  int next_ = 0; ///< rank, or round
  Extremes extremes_{};
  Delay delay_;
};

} // namespace talus::collectives
