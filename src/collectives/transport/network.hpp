#pragma once

#include "collectives/transport/operation.hpp"
#include "comm/communicator.hpp"
#include "comm/shared_window.hpp"
#include "runtime/rank_layout.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace talus::collectives {

/// A number that one rank raises and others watch, alone on its pair of cache lines.
struct alignas(128) Flag {
  std::atomic<std::int64_t> value;
};
static_assert(std::atomic<std::int64_t>::is_always_lock_free, "flags are shared between processes");

/// What a rank shows to the others on its node.
struct Board {
  static constexpr std::size_t payload_bytes = 8192;

  /// An operation's signature and, if it is small, its data. Two are used in turn: nobody can be
  /// two operations ahead of a rank that still reads.
  struct alignas(128) Notice {
    std::atomic<std::int64_t> operations; ///< announced so far, this one included
    Operation::Signature signature;
    alignas(8) std::byte payload[payload_bytes];
  };

  Notice notices[2];
  Flag progress[2]; ///< of each direction round the ring; never reset
};

/// Ranks that form a ring, and this rank's place among them.
struct Circle {
  std::vector<int> ranks;
  int position = 0;
  /// Whether every link stays inside a node.
  bool local = true;

  int size() const { return static_cast<int>(ranks.size()); }
  int rank_at(int offset) const { return ranks[((position + offset) % size() + size()) % size()]; }
};

/// Who is next to whom, and the memory that they share. Making one is collective.
///
/// With equally many ranks on each of several nodes there are two levels: `inner` is the node, and
/// `outer` joins the ranks that have the same place in theirs. Otherwise `inner` holds all ranks.
class RingNetwork {
public:
  RingNetwork(const Communicator& parent, const RingOptions& options);

  const Communicator& comm() const { return comm_; }
  const RingOptions& options() const { return options_; }
  const std::vector<int>& order() const { return layout_.ring; }
  const Circle& inner() const { return inner_; }
  const Circle& outer() const { return outer_; }
  /// All ranks, in the order of their chunks.
  const Circle& everyone() const { return everyone_; }

  const runtime::RankLayout& layout() const { return layout_; }

  bool has_boards() const { return boards_ != nullptr; }
  /// Whether all ranks can see each other's boards.
  bool all_on_boards() const { return boards_ && node_.size() == comm_.size(); }
  bool on_this_node(int rank) const { return node_rank_of_[rank] >= 0; }
  Board& board(int rank) const;
  /// Where `operation`'s data is on another rank of this node.
  std::byte* data_of(int rank, const Operation& operation) const;

  /// The `part`-th of `parts` ranges of `whole`, cut at cache lines.
  static Range chunk(Range whole, int part, int parts);
  Range chunk_of(int rank, std::int64_t length) const;
  /// The part of `whole` that belongs to a `position` of one of the three circles.
  Range chunk_at(const Circle& circle, int position, Range whole) const;

  /// Zeroed shared memory, or an empty span on all ranks if any node is short of it. Collective.
  std::span<std::byte> allocate_shared(std::size_t bytes);
  /// Fills in the window of `operation`, if it has one.
  void locate(Operation& operation) const;

private:
  std::unique_ptr<comm::SharedWindow> make_window(std::size_t bytes);

  RingOptions options_;
  Communicator comm_;
  Communicator node_;
  runtime::RankLayout layout_;
  std::vector<int> node_rank_of_; // -1 on other nodes
  std::vector<int> position_of_;
  Circle inner_;
  Circle outer_;
  Circle everyone_;
  std::unique_ptr<comm::SharedWindow> boards_;
  std::vector<std::unique_ptr<comm::SharedWindow>> windows_;
  std::size_t shared_bytes_ = 0;
};

} // namespace talus::collectives
