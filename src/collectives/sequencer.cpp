#include "collectives/sequencer.hpp"

#include "comm/deadline.hpp"
#include "core/util/backoff.hpp"
#include "machine/binding.hpp"

#include <utility>

namespace talus::collectives {

Sequencer::Sequencer(const RingNetwork& network, const BackendTraits& traits)
    : network_(network), handshake_(network),
      pipelines_{RingPipeline(network, traits, 0), RingPipeline(network, traits, 1)},
      circulant_(network, traits) {
  stages_.reserve(3);
  if (network.has_boards() && traits.messages == MessagePath::host)
    helper_ = std::thread([this] { help(); });
}

void Sequencer::stop_helper() {
  stopping_ = true;
  helper_wanted_ = true;
  helper_wanted_.notify_one();
  if (helper_.joinable())
    helper_.join();
}

std::int64_t Sequencer::enqueue(const Operation& operation) {
  queue_[started_ % capacity] = operation;
  if (network_.comm().size() == 1)
    ++finished_;
  return started_++;
}

void Sequencer::hand_over() {
  if (finished_ < started_ && !helper_wanted_.exchange(true))
    helper_wanted_.notify_one();
}

// On two levels, the node reduces first, and each rank then reduces its chunk across the nodes.
void Sequencer::plan(const Operation& operation, Collective kind) {
  const Circle& inner = network_.inner();
  const Circle& outer = network_.outer();
  const Range whole{0, operation.length};
  const auto add = [&](Collective part, const Circle& circle, Range range) {
    stages_.push_back({part, &circle, range,
                       !circle.local && CirculantExchange::suits(
                                            range.size() * operation.scalar_bytes, circle.size())});
  };
  if (!network_.all_on_boards() && Handshake::is_small_message(operation)) {
    stages_.push_back({kind, &network_.everyone(), whole, true});
  } else if (inner.size() == 1 || outer.size() == 1) {
    add(kind, outer.size() == 1 ? inner : outer, whole);
  } else {
    if (kind != Collective::allgather)
      add(Collective::reduce_scatter, inner, whole);
    add(kind, outer, RingNetwork::chunk(whole, inner.position, inner.size()));
    if (kind != Collective::reduce_scatter)
      add(Collective::allgather, inner, whole);
  }
}

void Sequencer::next_stage() {
  if (++stage_ < std::ssize(stages_)) {
    const auto& [kind, circle, range, is_circulant] = stages_[stage_];
    if (is_circulant)
      circulant_.begin(queue_[finished_ % capacity], kind, *circle, range);
    else
      for (RingPipeline& pipeline : pipelines_)
        pipeline.begin(queue_[finished_ % capacity], kind, *circle, range);
  } else {
    begun_ = false;
    ++finished_;
  }
}

Advance Sequencer::advance_stage(bool may_message) {
  if (stage_ < 0)
    return handshake_.advance(may_message);
  if (stages_[stage_].is_circulant)
    return circulant_.advance(may_message);
  const Advance forward = pipelines_[0].advance(may_message);
  const Advance backward = pipelines_[1].advance(may_message);
  if (forward == backward)
    return forward;
  return forward == Advance::moved || backward == Advance::moved ? Advance::moved
                                                                 : Advance::stalled;
}

/// Does a bounded amount of work, and tells whether there was any.
bool Sequencer::advance(bool may_message) {
  const std::scoped_lock lock(advancing_);
  if (finished_ >= started_)
    return false;
  const Operation& operation = queue_[finished_ % capacity];
  if (!std::exchange(begun_, true)) {
    stage_ = -1;
    stages_.clear();
    failure(finished_).clear();
    // On boards, a handshake is the quickest way for small data too.
    if (operation.is_agreed && !network_.all_on_boards()) {
      plan(operation, operation.kind);
      next_stage();
      return true;
    }
    handshake_.begin(operation);
  }
  if (const Advance outcome = advance_stage(may_message); outcome != Advance::finished)
    return outcome == Advance::moved;
  if (stage_ < 0) {
    failure(finished_) = handshake_.disagreement();
    if (const auto kind = handshake_.remainder())
      plan(operation, *kind);
  }
  next_stage();
  return true;
}

void Sequencer::poll() {
  while (advance(true)) {
  }
}

void Sequencer::wait_for(std::int64_t count) {
  if (finished_ >= count)
    return;
  helper_wanted_ = false;
  while (finished_ < count) {
    if (advance(true))
      continue;
    const Timer stalled;
    comm::Deadline deadline(network_.comm());
    double seconds = 0;
    for (Backoff backoff; finished_ < count && !advance(true); seconds = stalled.seconds()) {
      deadline.check();
      backoff.pause();
    }
    idle_seconds_ += seconds;
  }
  hand_over();
}

// The helper shares cores with the computation, so when it is stalled it sleeps and never spins.
void Sequencer::help() {
  // It may use all of the rank's cores, not only that of the thread that made it.
  [[maybe_unused]] const auto refused = machine::bind_thread(network_.layout().usable);
  while (!stopping_) {
    helper_wanted_.wait(false);
    if (finished_ >= started_) {
      helper_wanted_ = false;
      if (finished_ < started_ || stopping_) // enqueued just now, and saw no need to wake anyone
        helper_wanted_ = true;
    } else if (!advance(false)) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
}

} // namespace talus::collectives
