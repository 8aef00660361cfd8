#pragma once

#include "collectives/algorithms/handshake.hpp"
#include "collectives/algorithms/ring_pipeline.hpp"

#include <atomic>
#include <mutex>
#include <thread>

namespace talus::collectives {

/// Runs operations one after another: on the caller's thread while that is inside `wait` or
/// `poll`, and otherwise, as far as no message is needed, on a helper thread.
class Sequencer {
public:
  static constexpr int capacity = 64;

  Sequencer(const RingNetwork& network, const BackendTraits& traits);
  Sequencer(const Sequencer&) = delete;
  Sequencer& operator=(const Sequencer&) = delete;
  ~Sequencer() { stop_helper(); }

  /// Returns the operation's number. Fewer than `capacity` may be unfinished.
  std::int64_t enqueue(const Operation& operation);
  /// Lets the helper carry on with what is unfinished.
  void hand_over();

  void stop_helper();

  /// Advances until stalled.
  void poll();
  /// Advances until `count` operations have finished. Throws a PeerTimeout.
  void wait_for(std::int64_t count);

  std::int64_t started() const { return started_; }
  std::int64_t finished() const { return finished_; }
  /// Why a finished operation among the last `capacity` did nothing; empty if it ran.
  std::string& failure(std::int64_t number) { return failures_[number % capacity]; }
  double idle_seconds() const { return idle_seconds_; }

private:
  struct Stage {
    Collective kind;
    const Circle* circle;
    Range range;
    bool is_circulant; ///< or else a pair of rings
  };

  bool advance(bool may_message);
  void plan(const Operation& operation, Collective kind);
  Advance advance_stage(bool may_message);
  void next_stage();
  void help();

  const RingNetwork& network_;
  std::array<Operation, capacity> queue_;
  std::array<std::string, capacity> failures_;
  std::atomic<std::int64_t> started_ = 0;
  std::atomic<std::int64_t> finished_ = 0;
  double idle_seconds_ = 0;

  std::mutex advancing_; // guards the state of the current operation, which follows
  bool begun_ = false;
  Handshake handshake_;
  std::array<RingPipeline, 2> pipelines_;
  CirculantExchange circulant_;
  std::vector<Stage> stages_;
  int stage_ = -1; // the handshake

  std::atomic<bool> helper_wanted_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread helper_;
};

} // namespace talus::collectives
