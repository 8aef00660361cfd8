#pragma once

#include "collectives/transport/latency.hpp"
#include "collectives/transport/network.hpp"
#include "comm/transfer.hpp"

#include <string>
#include <vector>

namespace talus::collectives {

/// The start of every operation: the ranks compare signatures, and all reach the same verdict.
///
/// A small operation ends here too. Each rank gets everyone's data, and sums it in ring order. That
/// takes one hop on a node's boards, and an allreduce and an allgather between nodes.
class Handshake {
public:
  explicit Handshake(const RingNetwork& network);

  void begin(const Operation& operation);
  Advance advance(bool may_message);

  // Once finished:
  /// Empty if the ranks agree.
  std::string disagreement() const;
  bool completed_operation() const { return small_; }

private:
  enum class Stage : std::uint8_t { announce, compare, gather, delay };
  static constexpr std::size_t signature_size = std::tuple_size_v<Operation::Signature>;

  Board::Notice& notice(int rank) const { return network_.board(rank).notices[operations_ % 2]; }
  bool agreed() const;
  void advance_on_boards();
  void advance_by_messages();
  void combine() const;

  const RingNetwork& network_;
  comm::Transfers transfers_;
  std::vector<std::byte> gathered_;
  std::int64_t operations_ = 0;

  Operation operation_;
  bool small_ = false;
  Stage stage_ = Stage::announce;
  int next_rank_ = 0;
  /// The largest of each element of the signatures, then the largest of each negated.
  std::array<std::int64_t, 2 * signature_size> extremes_{};
  Delay delay_;
};

} // namespace talus::collectives
