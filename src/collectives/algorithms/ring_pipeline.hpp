#pragma once

#include "collectives/transport/device_inbox.hpp"
#include "collectives/transport/latency.hpp"
#include "collectives/transport/network.hpp"
#include "comm/transfer.hpp"
#include "core/kokkos/backend_traits.hpp"

#include <array>
#include <vector>

namespace talus::collectives {

/// One direction round a circle of p ranks, carrying one half of every chunk.
///
/// Reduce-scatter takes p - 1 steps, in each of which a rank adds its predecessor's partial sums
/// of one chunk to its own; allgather takes p - 1 more, and copies. Each phase moves (p - 1) / p of
/// the data per rank. Chunks are cut into segments, and a few segments go through all steps before
/// the next start, so that their latencies overlap. A segment in one
/// step is an item; all ranks take the items in the same order.
///
/// Over a shared link, a rank reads its predecessor's buffer when that one's flag allows it. In an
/// allreduce, finished sums are written into the successor's instead, while they are in registers.
class RingPipeline {
public:
  /// `direction` is 0 or 1.
  RingPipeline(const RingNetwork& network, const BackendTraits& traits, int direction);

  void begin(const Operation& operation, Collective kind, const Circle& circle, Range range);

  /// Does at most one item. Touches MPI only if `may_message`.
  Advance advance(bool may_message);

private:
  static constexpr int depth = 8;

  struct Item {
    int step;
    std::int64_t segment;
    std::int64_t group_size; ///< an item follows from the predecessor's item this many before
  };

  Item item(std::int64_t number) const;
  std::span<std::byte> piece(std::int64_t segment, int chunk_offset) const;
  std::span<std::byte> incoming(Item item) const { return piece(item.segment, -item.step - 2); }
  std::span<std::byte> outgoing(Item item) const { return piece(item.segment, -item.step - 1); }
  std::int64_t needed_before(std::int64_t number) const;
  std::byte* inbox(std::int64_t number);
  bool move_messages();
  bool has_arrived(std::int64_t number, bool may_message);
  void consume(std::int64_t number);
  std::int64_t progress_of(int rank) const;
  void publish() const;

  const RingNetwork& network_;
  int direction_;
  std::vector<comm::Transfers> sends_;
  std::vector<comm::Transfers> receives_;
  std::vector<std::byte> inboxes_;
  DeviceInbox device_inboxes_;
  std::array<Delay, depth> delays_;
  std::int64_t flag_base_ = 0;

  Operation operation_;
  const Circle* circle_ = nullptr;
  Range range_;
  int predecessor_ = 0;
  int successor_ = 0;
  bool uses_flags_ = false;
  bool reads_directly_ = false;   // from the predecessor
  bool is_read_directly_ = false; // by the successor
  int first_step_ = 0;
  int steps_ = 0;
  bool pushes_sums_ = false;
  std::int64_t segment_length_ = 0;
  std::int64_t segments_ = 0;
  std::int64_t items_ = 0;
  // Items that have passed each stage.
  std::int64_t posted_ = 0;
  std::int64_t arrived_ = 0;
  std::int64_t done_ = 0;
  std::int64_t sending_ = 0;
  std::int64_t sent_ = 0;
};

} // namespace talus::collectives
