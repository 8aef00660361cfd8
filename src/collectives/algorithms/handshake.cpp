#include "collectives/algorithms/handshake.hpp"

#include "collectives/algorithms/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace talus::collectives {
namespace {

/// Of all ranks together, since each reads all.
constexpr std::size_t most_small_bytes = std::size_t{1} << 16;

} // namespace

Handshake::Handshake(const RingNetwork& network)
    : network_(network), transfers_(network.comm()), gathered_(most_small_bytes) {}

void Handshake::begin(const Operation& operation) {
  operation_ = operation;
  small_ = operation.bytes() <=
           std::min(Board::payload_bytes, most_small_bytes / network_.comm().size());
  stage_ = Stage::announce;
  next_rank_ = 0;
  ++operations_;
  const Operation::Signature own = operation.signature();
  for (std::size_t i = 0; i < signature_size; ++i) {
    extremes_[i] = own[i];
    extremes_[signature_size + i] = -own[i];
  }
}

void Handshake::advance_on_boards() {
  if (stage_ == Stage::announce) {
    Board::Notice& own = notice(network_.comm().rank());
    std::copy_n(operation_.data, small_ ? operation_.bytes() : 0, own.payload);
    own.signature = operation_.signature();
    own.operations.store(operations_, std::memory_order_release);
    stage_ = Stage::compare;
  }
  for (; next_rank_ < network_.comm().size(); ++next_rank_) {
    const Board::Notice& other = notice(next_rank_);
    if (other.operations.load(std::memory_order_acquire) != operations_)
      return;
    for (std::size_t i = 0; i < signature_size; ++i) {
      extremes_[i] = std::max(extremes_[i], other.signature[i]);
      extremes_[signature_size + i] = std::max(extremes_[signature_size + i], -other.signature[i]);
    }
  }
  stage_ = Stage::delay;
}

void Handshake::advance_by_messages() {
  if (stage_ == Stage::announce) {
    transfers_.max_each(extremes_);
    stage_ = Stage::compare;
  }
  if (stage_ == Stage::compare && transfers_.done()) {
    if (small_ && agreed())
      transfers_.allgather({operation_.data, operation_.bytes()}, gathered_.data());
    stage_ = Stage::gather;
  }
  if (stage_ == Stage::gather && transfers_.done())
    stage_ = Stage::delay;
}

Advance Handshake::advance(bool may_message) {
  const Stage before = stage_;
  if (stage_ != Stage::delay) {
    if (network_.all_on_boards())
      advance_on_boards();
    else if (may_message)
      advance_by_messages();
    if (stage_ == Stage::delay)
      delay_.begin(network_.options().link_latency_seconds);
  }
  if (stage_ != Stage::delay || !delay_.over())
    return stage_ == before ? Advance::stalled : Advance::moved;
  if (small_ && agreed())
    combine();
  return Advance::finished;
}

void Handshake::combine() const {
  const int scalar = operation_.scalar_bytes;
  bool first = true;
  for (const int rank : network_.order()) {
    const std::byte* from = network_.all_on_boards() ? notice(rank).payload
                                                     : gathered_.data() + rank * operation_.bytes();
    const bool gathers = operation_.kind == Collective::allgather;
    const Range part =
        operation_.kind == Collective::allreduce
            ? Range{0, operation_.length}
            : network_.chunk_of(gathers ? rank : network_.comm().rank(), operation_.length);
    const std::int64_t at = part.begin * scalar;
    if (first || gathers)
      std::copy_n(from + at, part.size() * scalar, operation_.data + at);
    else
      add_into(operation_.data + at, from + at, part.size() * scalar, scalar);
    first = false;
  }
}

bool Handshake::agreed() const {
  return std::equal(extremes_.begin(), extremes_.begin() + signature_size,
                    extremes_.begin() + signature_size, [](auto a, auto b) { return a == -b; });
}

std::string Handshake::disagreement() const {
  if (agreed())
    return {};
  if (extremes_[0] != -extremes_[signature_size])
    return fmt::format("the ranks disagree on the length of a collective: it ranges from {} to {}",
                       -extremes_[signature_size], extremes_[0]);
  return extremes_[1] != -extremes_[signature_size + 1]
             ? "the ranks disagree on the kind, or the scalar type, of a collective"
             : "the ranks disagree on which of the Ring's buffers a collective works on";
}

} // namespace talus::collectives
