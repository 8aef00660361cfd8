#pragma once

#include <chrono>
#include <thread>

namespace talus {

/// Paces a polling loop: it spins briefly, then yields, then sleeps, so that a waiting worker
/// leaves the core to the one it waits for.
class Backoff {
public:
  void pause(bool stay_awake = false) {
    if (++polls_ <= polls_before_yield)
      return;
    const Clock::time_point now = Clock::now();
    if (!stay_awake && (polls_ > polls_before_sleep || now < contended_until())) {
      std::this_thread::sleep_for(nap);
      return;
    }
    // A yield to a busy program costs its whole time slice, whereas a sleeper preempts it.
    std::this_thread::yield();
    if (Clock::now() - now > time_slice)
      contended_until() = now + contended_for;
  }

  void reset() { polls_ = 0; }

private:
  using Clock = std::chrono::steady_clock;
  static constexpr long polls_before_yield = 64;
  static constexpr long polls_before_sleep = 2000;
  static constexpr std::chrono::microseconds nap{50};
  static constexpr std::chrono::microseconds time_slice{700};
  static constexpr std::chrono::milliseconds contended_for{100};

  /// Until when this thread takes its core to be shared with another program.
  static Clock::time_point& contended_until() {
    thread_local Clock::time_point until;
    return until;
  }

  long polls_ = 0;
};

} // namespace talus
