#include "collectives/sequencer.hpp"

#include "comm/deadline.hpp"
#include "core/util/backoff.hpp"
#include "machine/binding.hpp"

#include <utility>

namespace talus::collectives {

Sequencer::Sequencer(const RingNetwork& network, const BackendTraits& traits)
    : network_(network), handshake_(network),
      pipelines_{RingPipeline(network, traits, 0), RingPipeline(network, traits, 1)} {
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
void Sequencer::plan(const Operation& operation) {
  const Circle& inner = network_.inner();
  const Circle& outer = network_.outer();
  const Range whole{0, operation.length};
  stages_.clear();
  if (inner.size() == 1 || outer.size() == 1) {
    stages_.push_back({operation.kind, outer.size() == 1 ? &inner : &outer, whole});
    return;
  }
  if (operation.kind != Collective::allgather)
    stages_.push_back({Collective::reduce_scatter, &inner, whole});
  stages_.push_back(
      {operation.kind, &outer, RingNetwork::chunk(whole, inner.position, inner.size())});
  if (operation.kind != Collective::reduce_scatter)
    stages_.push_back({Collective::allgather, &inner, whole});
}

void Sequencer::next_stage() {
  if (++stage_ < std::ssize(stages_)) {
    const auto& [kind, circle, range] = stages_[stage_];
    for (RingPipeline& pipeline : pipelines_)
      pipeline.begin(queue_[finished_ % capacity], kind, *circle, range);
  } else {
    begun_ = false;
    ++finished_;
  }
}

/// Does a bounded amount of work, and tells whether there was any.
bool Sequencer::advance(bool may_message) {
  const std::scoped_lock lock(advancing_);
  if (finished_ >= started_)
    return false;
  const Operation& operation = queue_[finished_ % capacity];
  if (!std::exchange(begun_, true)) {
    stage_ = -1;
    handshake_.begin(operation);
  }
  if (stage_ < 0) {
    if (const Advance outcome = handshake_.advance(may_message); outcome != Advance::finished)
      return outcome == Advance::moved;
    failure(finished_) = handshake_.disagreement();
    stages_.clear();
    if (failure(finished_).empty() && !handshake_.completed_operation())
      plan(operation);
  } else {
    const Advance forward = pipelines_[0].advance(may_message);
    const Advance backward = pipelines_[1].advance(may_message);
    if (forward != Advance::finished || backward != Advance::finished)
      return forward == Advance::moved || backward == Advance::moved;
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
    comm::Deadline deadline(network_.comm().roll_call(), network_.options().timeout_seconds);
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
