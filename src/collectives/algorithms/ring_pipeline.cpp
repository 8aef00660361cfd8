#include "collectives/algorithms/ring_pipeline.hpp"

#include "collectives/algorithms/arithmetic.hpp"

#include <cstring>

namespace talus::collectives {
namespace {

constexpr std::int64_t shared_segment_bytes = std::int64_t{1} << 16;
constexpr std::int64_t message_segment_bytes = std::int64_t{1} << 17;
constexpr std::int64_t device_segment_bytes = std::int64_t{1} << 20; // each costs a launch
constexpr std::size_t streaming_bytes = std::size_t{1} << 24;

} // namespace

RingPipeline::RingPipeline(const RingNetwork& network, const BackendTraits& traits, int direction)
    : network_(network), direction_(direction),
      inboxes_(network.comm().size() > 1 ? depth * message_segment_bytes : 0),
      device_inboxes_(traits.side,
                      traits.messages == MessagePath::direct ? depth * device_segment_bytes : 0) {
  for (int i = 0; i < depth; ++i) {
    sends_.emplace_back(network.comm());
    receives_.emplace_back(network.comm());
  }
}

void RingPipeline::begin(const Operation& operation, Collective kind, const Circle& circle,
                         Range range) {
  if (uses_flags_)
    flag_base_ += items_ + 1;
  operation_ = operation;
  circle_ = &circle;
  range_ = range;
  const int sense = direction_ == 0 ? 1 : -1;
  predecessor_ = circle.rank_at(-sense);
  successor_ = circle.rank_at(sense);
  uses_flags_ = operation.window != nullptr && &circle == &network_.inner();
  reads_directly_ = uses_flags_ && network_.on_this_node(predecessor_);
  is_read_directly_ = uses_flags_ && network_.on_this_node(successor_);

  const int phase = circle.size() - 1;
  first_step_ = kind == Collective::allgather ? phase : 0;
  steps_ = kind == Collective::allreduce ? 2 * phase : phase;
  const bool all_shared = uses_flags_ && circle.local;
  pushes_sums_ = kind == Collective::allreduce;
  const std::int64_t message_bytes =
      operation.on_device ? device_segment_bytes : message_segment_bytes;
  segment_length_ = (all_shared ? shared_segment_bytes : message_bytes) / operation.scalar_bytes;
  const Range longest = RingNetwork::chunk(RingNetwork::chunk(range, 0, circle.size()), 0, 2);
  segments_ = divide_up(longest.size(), segment_length_);
  items_ = segments_ * steps_;
  posted_ = arrived_ = done_ = sending_ = sent_ = 0;
  publish();
}

RingPipeline::Item RingPipeline::item(std::int64_t number) const {
  const std::int64_t first_segment = number / (depth * steps_) * depth;
  const std::int64_t group_size = std::min<std::int64_t>(depth, segments_ - first_segment);
  const std::int64_t within = number % (depth * steps_);
  return {first_step_ + static_cast<int>(within / group_size), first_segment + within % group_size,
          group_size};
}

/// A segment of the chunk that belongs `chunk_offset` places further along this pipeline.
std::span<std::byte> RingPipeline::piece(std::int64_t segment, int chunk_offset) const {
  const int size = circle_->size();
  const int owner =
      (circle_->position + (direction_ == 0 ? chunk_offset : -chunk_offset) + 3 * size) % size;
  const Range half = RingNetwork::chunk(RingNetwork::chunk(range_, owner, size), direction_, 2);
  const std::int64_t begin = std::min(half.begin + segment * segment_length_, half.end);
  const std::int64_t end = std::min(begin + segment_length_, half.end);
  return {operation_.data + begin * operation_.scalar_bytes,
          operation_.data + end * operation_.scalar_bytes};
}

/// How many items a rank must have done before it can hand on item `number`.
std::int64_t RingPipeline::needed_before(std::int64_t number) const {
  const Item next = item(number);
  return next.step == first_step_ ? 0 : number - next.group_size + 1;
}

std::byte* RingPipeline::inbox(std::int64_t number) {
  return operation_.on_device ? device_inboxes_.data() + number % depth * device_segment_bytes
                              : &inboxes_[number % depth * message_segment_bytes];
}

// A flag is `flag_base_` + 1 when its rank has begun, and rises with each item.
std::int64_t RingPipeline::progress_of(int rank) const {
  return network_.board(rank).progress[direction_].value.load(std::memory_order_acquire) -
         flag_base_ - 1;
}

void RingPipeline::publish() const {
  if (uses_flags_)
    network_.board(network_.comm().rank())
        .progress[direction_]
        .value.store(flag_base_ + 1 + done_, std::memory_order_release);
}

bool RingPipeline::move_messages() {
  const comm::Tag tag = direction_ == 0 ? comm::Tag::ring_forward : comm::Tag::ring_backward;
  const std::int64_t before = sending_ + sent_;
  for (; !reads_directly_ && posted_ < std::min(items_, done_ + depth); ++posted_)
    receives_[posted_ % depth].receive({inbox(posted_), incoming(item(posted_)).size()},
                                       predecessor_, tag);
  if (is_read_directly_)
    return false;
  while (sent_ < sending_ && sends_[sent_ % depth].done())
    ++sent_;
  for (; sending_ < std::min(items_, sent_ + depth) && done_ >= needed_before(sending_); ++sending_)
    sends_[sending_ % depth].send(outgoing(item(sending_)), successor_, tag);
  return sending_ + sent_ != before;
}

bool RingPipeline::has_arrived(std::int64_t number, bool may_message) {
  if (reads_directly_)
    return progress_of(predecessor_) >= needed_before(number);
  return may_message && number < posted_ && receives_[number % depth].done();
}

void RingPipeline::consume(std::int64_t number) {
  const Item next = item(number);
  const std::span<std::byte> to = incoming(next);
  const auto same_piece_of = [&](int rank) {
    return network_.data_of(rank, operation_) + (to.data() - operation_.data);
  };
  const std::byte* from = reads_directly_ ? same_piece_of(predecessor_) : inbox(number);
  const int last_sum = circle_->size() - 2;
  const bool pushes =
      pushes_sums_ && is_read_directly_ && next.step >= last_sum && next.step + 1 < steps_;
  if (to.empty())
    return;
  if (operation_.on_device && next.step <= last_sum) {
    device_inboxes_.add(to, from, operation_.scalar_bytes);
  } else if (operation_.on_device) {
    device_inboxes_.copy(to, from);
  } else if (next.step == last_sum && pushes) {
    add_into_both(to.data(), from, same_piece_of(successor_), to.size(), operation_.scalar_bytes);
  } else if (next.step <= last_sum) {
    add_into(to.data(), from, to.size(), operation_.scalar_bytes);
  } else if (!pushes_sums_ && operation_.bytes() >= streaming_bytes) {
    copy_streaming(to.data(), from, to.size());
  } else {
    if (!pushes_sums_ || !reads_directly_)
      std::memcpy(to.data(), from, to.size());
    if (pushes)
      std::memcpy(same_piece_of(successor_), to.data(), to.size());
  }
}

Advance RingPipeline::advance(bool may_message) {
  bool moved = may_message && move_messages();
  for (; arrived_ < std::min(items_, done_ + depth) && has_arrived(arrived_, may_message);
       ++arrived_)
    delays_[arrived_ % depth].begin(network_.options().link_latency_seconds);
  // MPI must have let go of a piece before it is overwritten. A direct reader has, or the sums
  // that overwrite it could not have come round.
  if (done_ < arrived_ && delays_[done_ % depth].over() &&
      (is_read_directly_ || sent_ >= needed_before(done_))) {
    consume(done_++);
    publish();
    moved = true;
  }
  // The buffer is the caller's again only when the successor has all that it needs, which
  // finished sums also prove.
  if (done_ == items_ &&
      (is_read_directly_ ? pushes_sums_ || progress_of(successor_) >= items_ : sent_ == items_))
    return Advance::finished;
  return moved ? Advance::moved : Advance::stalled;
}

} // namespace talus::collectives
