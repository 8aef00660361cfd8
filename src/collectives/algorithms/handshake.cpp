#include "collectives/algorithms/handshake.hpp"

#include "collectives/algorithms/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace talus::collectives {
namespace {

/// Of all ranks together, since each reads all.
constexpr std::size_t most_small_bytes = std::size_t{1} << 16;

} // namespace

Handshake::Handshake(const RingNetwork& network)
    : network_(network),
      rounds_(network.all_on_boards()
                  ? Rounds()
                  : circulant_rounds(network.comm().size(),
                                     CirculantExchange::most_parts(most_message_bytes))),
      transfers_(network.comm()) {
  for (const std::vector<Hop>& round : rounds_)
    outboxes_.resize(std::max(outboxes_.size(), round.size()));
  inboxes_ = allocate<HostMatrix<char>>("talus::ring::inboxes", outboxes_.size(),
                                        sizeof(Extremes) + most_message_bytes);
}

void Handshake::begin(const Operation& operation) {
  operation_ = operation;
  chunks_ = {&network_, &network_.everyone(), {0, operation.length}, operation.scalar_bytes};
  carries_data_ = network_.all_on_boards()
                      ? operation.bytes() <= std::min(Board::payload_bytes,
                                                      most_small_bytes / network_.comm().size())
                      : is_small_message(operation) && operation.kind != Collective::allgather;
  stage_ = Stage::announce;
  next_ = 0;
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
    std::copy_n(operation_.data, carries_data_ ? operation_.bytes() : 0, own.payload);
    own.signature = operation_.signature();
    own.operations.store(operations_, std::memory_order_release);
    stage_ = Stage::compare;
  }
  for (; next_ < network_.comm().size(); ++next_) {
    const Board::Notice& other = notice(next_);
    if (other.operations.load(std::memory_order_acquire) != operations_)
      return;
    for (std::size_t i = 0; i < signature_size; ++i) {
      extremes_[i] = std::max(extremes_[i], other.signature[i]);
      extremes_[signature_size + i] = std::max(extremes_[signature_size + i], -other.signature[i]);
    }
  }
  stage_ = Stage::delay;
}

// A rank that has met another signature sends no more data, and adds none.
void Handshake::send_round() {
  if (next_ == 0 && carries_data_)
    sums_.assign(operation_.data, operation_.data + operation_.bytes());
  const std::vector<Hop>& hops = rounds_[next_];
  for (std::size_t n = 0; n < hops.size(); ++n)
    transfers_.receive(std::as_writable_bytes(std::span(&inboxes_(n, 0), inboxes_.extent(1))),
                       network_.everyone().rank_at(-hops[n].distance), comm::Tag::handshake);
  for (std::size_t n = 0; n < hops.size(); ++n) {
    std::vector<std::byte>& message = outboxes_[n];
    const auto header = std::as_bytes(std::span(extremes_));
    message.assign(header.begin(), header.end());
    if (carries_data_ && agreed())
      for (const Range piece : chunks_.bytes_of(hops[n].distance, hops[n].chunks))
        message.insert(message.end(), sums_.begin() + piece.begin, sums_.begin() + piece.end);
    transfers_.send(message, network_.everyone().rank_at(hops[n].distance), comm::Tag::handshake);
  }
}

void Handshake::accept_round() {
  const std::vector<Hop>& hops = rounds_[next_];
  for (std::size_t n = 0; n < hops.size(); ++n) {
    Extremes theirs;
    std::memcpy(theirs.data(), &inboxes_(n, 0), sizeof theirs);
    std::ranges::transform(extremes_, theirs, extremes_.begin(), std::ranges::max);
    if (!carries_data_ || !agreed())
      continue;
    const std::byte* from = reinterpret_cast<std::byte*>(&inboxes_(n, sizeof theirs));
    for (const Range piece : chunks_.bytes_of(0, hops[n].chunks)) {
      add_into(sums_.data() + piece.begin, from, piece.size(), operation_.scalar_bytes);
      from += piece.size();
    }
  }
  if (++next_ == std::ssize(rounds_) && carries_data_ && agreed()) {
    const Range own = chunks_.bytes_of(0, 1)[0];
    std::copy_n(sums_.data() + own.begin, own.size(), operation_.data + own.begin);
  }
}

Advance Handshake::advance(bool may_message) {
  const bool on_boards = network_.all_on_boards();
  const Stage before = stage_;
  if (on_boards && stage_ != Stage::delay) {
    advance_on_boards();
  } else if (may_message && stage_ == Stage::announce) {
    send_round();
    stage_ = Stage::compare;
  } else if (may_message && stage_ == Stage::compare && transfers_.done()) {
    stage_ = Stage::delay;
  }
  if (stage_ == Stage::delay && before != Stage::delay)
    delay_.begin(network_.options().link_latency_seconds);
  if (stage_ != Stage::delay || !delay_.over())
    return stage_ == before ? Advance::stalled : Advance::moved;
  if (!on_boards) {
    accept_round();
    stage_ = Stage::announce;
    return next_ < std::ssize(rounds_) ? Advance::moved : Advance::finished;
  }
  if (carries_data_ && agreed())
    combine_on_boards();
  return Advance::finished;
}

std::optional<Collective> Handshake::remainder() const {
  if (!agreed())
    return std::nullopt;
  if (!carries_data_)
    return operation_.kind;
  const bool gathers = !network_.all_on_boards() && operation_.kind == Collective::allreduce;
  return gathers ? std::optional(Collective::allgather) : std::nullopt;
}

void Handshake::combine_on_boards() const {
  const int scalar = operation_.scalar_bytes;
  bool first = true;
  for (const int rank : network_.order()) {
    const std::byte* from = notice(rank).payload;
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
