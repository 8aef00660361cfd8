#include "collectives/algorithms/circulant.hpp"

#include "collectives/algorithms/arithmetic.hpp"

namespace talus::collectives {
namespace {

bool power_reaches(std::int64_t base, int exponent, std::int64_t target) {
  std::int64_t power = 1;
  for (int n = 0; n < exponent && power < target; ++n)
    power *= base;
  return power >= target;
}

} // namespace

Rounds circulant_rounds(int ranks, int most_parts) {
  int count = 0;
  while (!power_reaches(most_parts, count, ranks))
    ++count;
  Rounds rounds(count);
  int window = ranks;
  for (std::vector<Hop>& round : rounds) {
    int parts = 2;
    while (!power_reaches(parts, count, window))
      ++parts;
    const auto kept = static_cast<int>(divide_up(window, parts));
    for (int distance = kept; distance < window; distance += kept)
      round.push_back({distance, std::min(kept, window - distance)});
    window = kept;
    --count;
  }
  return rounds;
}

std::array<Range, 2> Chunks::bytes_of(int first, int count) const {
  const int size = circle->size();
  const auto start = [&](int chunk) {
    return scalar_bytes *
           (chunk == size ? range.end : network->chunk_at(*circle, chunk, range).begin);
  };
  const int begin = (circle->position + first) % size;
  const int end = std::min(begin + count, size);
  return {Range{start(begin), start(end)}, Range{start(0), start(begin + count - end)}};
}

CirculantExchange::CirculantExchange(const RingNetwork& network, const BackendTraits& traits)
    : network_(network), side_(traits.side), transfers_(network.comm()),
      device_inbox_(traits.side, 0) {}

void CirculantExchange::begin(const Operation& operation, Collective kind, const Circle& circle,
                              Range range) {
  operation_ = operation;
  chunks_ = {&network_, &circle, range, operation.scalar_bytes};
  rounds_ = circulant_rounds(circle.size(), most_parts(range.size() * operation.scalar_bytes));
  const auto phase = static_cast<int>(rounds_.size());
  step_ = kind == Collective::allgather ? phase : 0;
  end_step_ = kind == Collective::reduce_scatter ? phase : 2 * phase;
  stage_ = Stage::post;
}

const std::vector<Hop>& CirculantExchange::hops() const {
  return rounds_[is_reducing() ? step_ : 2 * rounds_.size() - 1 - step_];
}

std::span<std::byte> CirculantExchange::own(Range bytes) const {
  return {operation_.data + bytes.begin, operation_.data + bytes.end};
}

std::byte* CirculantExchange::make_room() {
  std::size_t bytes = 0;
  for (const Hop hop : hops())
    for (const Range piece : chunks_.bytes_of(0, hop.chunks))
      bytes += piece.size();
  if (operation_.on_device && device_inbox_.size() < bytes)
    device_inbox_ = DeviceInbox(side_, bytes);
  if (!operation_.on_device && host_inbox_.size() < bytes)
    host_inbox_ = allocate<HostVector<char>>("talus::ring::inbox", bytes);
  return operation_.on_device ? device_inbox_.data()
                              : reinterpret_cast<std::byte*>(host_inbox_.data());
}

void CirculantExchange::post() {
  const Circle& circle = *chunks_.circle;
  const int sense = is_reducing() ? 1 : -1;
  std::byte* next = inbox_ = is_reducing() ? make_room() : nullptr;
  for (const auto [distance, count] : hops())
    for (const Range piece : chunks_.bytes_of(is_reducing() ? 0 : distance, count)) {
      const std::span to = is_reducing()
                               ? std::span(std::exchange(next, next + piece.size()), piece.size())
                               : own(piece);
      transfers_.receive(to, circle.rank_at(-sense * distance), comm::Tag::circulant);
    }
  for (const auto [distance, count] : hops())
    for (const Range piece : chunks_.bytes_of(is_reducing() ? distance : 0, count))
      transfers_.send(own(piece), circle.rank_at(sense * distance), comm::Tag::circulant);
}

void CirculantExchange::add_arrivals() const {
  const std::byte* from = inbox_;
  for (const Hop hop : hops())
    for (const Range piece : chunks_.bytes_of(0, hop.chunks)) {
      if (!operation_.on_device)
        add_into(own(piece).data(), from, piece.size(), operation_.scalar_bytes);
      else if (piece.size() > 0)
        device_inbox_.add(own(piece), from, operation_.scalar_bytes);
      from += piece.size();
    }
}

Advance CirculantExchange::advance(bool may_message) {
  if (step_ == end_step_)
    return Advance::finished;
  if (!may_message)
    return Advance::stalled;
  if (stage_ == Stage::post) {
    post();
    stage_ = Stage::receive;
    return Advance::moved;
  }
  if (stage_ == Stage::receive && transfers_.done()) {
    delay_.begin(network_.options().link_latency_seconds);
    stage_ = Stage::delay;
  }
  if (stage_ != Stage::delay || !delay_.over())
    return Advance::stalled;
  if (is_reducing())
    add_arrivals();
  stage_ = Stage::post;
  return ++step_ == end_step_ ? Advance::finished : Advance::moved;
}

} // namespace talus::collectives
