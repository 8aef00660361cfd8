#pragma once

#include "collectives/transport/device_inbox.hpp"
#include "collectives/transport/latency.hpp"
#include "collectives/transport/network.hpp"
#include "comm/transfer.hpp"
#include "core/kokkos/backend_traits.hpp"

// Reduce-scatter and allgather in log p rounds, for any number p of ranks. This is Träff's
// circulant algorithm (2024), with more than two parts in a round.
//
// Count the chunks from a rank's own. At first it is responsible for a window of all p. In each
// round it cuts that window into k parts, keeps the first, and hands each other to the rank at
// which that part begins. It adds the k - 1 parts that it gets, in a fixed order. At the end the
// window is its own chunk. An allgather takes the same hops backwards. Either moves (p - 1) / p of
// the data per rank, as a ring does.
namespace talus::collectives {

/// In a reduce-scatter, a rank sends so many `chunks`, from chunk `distance` on, to the rank that
/// far ahead. It gets as many, from its own on, from the rank that far behind.
struct Hop {
  int distance;
  int chunks;
};
using Rounds = std::vector<std::vector<Hop>>;

/// As few rounds as parts of at most `most_parts` allow.
Rounds circulant_rounds(int ranks, int most_parts);

/// The chunks of a `range` of an operation's data, for the ranks of a circle.
struct Chunks {
  const RingNetwork* network = nullptr;
  const Circle* circle = nullptr;
  Range range = {};
  int scalar_bytes = 0;

  /// The bytes of so many chunks, from `first` after this rank's own. They are two pieces if they
  /// wrap round.
  std::array<Range, 2> bytes_of(int first, int count) const;
};

/// Runs the rounds by messages, in place. The ranks must agree on the operation.
class CirculantExchange {
public:
  /// A round costs one latency and a send for each part. Long messages hide those sends, and their
  /// few rounds need few calls from a caller who computes meanwhile.
  static int most_parts(std::size_t bytes) { return bytes < std::size_t{1} << 20 ? 8 : 32; }
  /// Whether it is better than a ring, whose latencies grow with p but whose buffers do not.
  static bool suits(std::size_t bytes, int ranks) {
    return ranks > 2 && bytes < (std::size_t{1} << 20) * std::min(ranks, 256);
  }

  CirculantExchange(const RingNetwork& network, const BackendTraits& traits);

  void begin(const Operation& operation, Collective kind, const Circle& circle, Range range);
  /// Does at most one round. It does nothing unless it `may_message`.
  Advance advance(bool may_message);

private:
  /// The steps are the rounds of the reduce-scatter, and then the same backwards.
  bool is_reducing() const { return step_ < std::ssize(rounds_); }
  const std::vector<Hop>& hops() const;
  std::span<std::byte> own(Range bytes) const;
  std::byte* make_room();
  void post();
  void add_arrivals() const;

  const RingNetwork& network_;
  ExecutionSpace side_;
  comm::Transfers transfers_;
  HostVector<char> host_inbox_;
  DeviceInbox device_inbox_;
  Delay delay_;

  Operation operation_;
  Chunks chunks_;
  Rounds rounds_;
  std::byte* inbox_ = nullptr;
  int step_ = 0;
  int end_step_ = 0;
  enum class Stage : std::uint8_t { post, receive, delay } stage_ = Stage::post;
};

} // namespace talus::collectives
