#pragma once

#include <chrono>
#include <thread>

namespace talus {

/// Paces a polling loop: it spins briefly, then yields, then sleeps, so that a waiting worker
/// leaves the core to the one it waits for.
class Backoff {
public:
  void pause(bool stay_awake = false) {
    if (polls_ < polls_before_yield) {
      ++polls_;
    } else if (polls_ < polls_before_sleep) {
      ++polls_;
      std::this_thread::yield();
    } else if (stay_awake) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  void reset() { polls_ = 0; }

private:
  static constexpr int polls_before_yield = 64;
  static constexpr int polls_before_sleep = 2000;
  int polls_ = 0;
};

} // namespace talus
