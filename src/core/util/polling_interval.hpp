#pragma once

#include "core/util/timer.hpp"

#include <algorithm>
#include <thread>

namespace talus {

/// Paces a polling loop that may last long. Unlike Backoff, it leaves the core idle, and pays with
/// waking late by a sixteenth of the wait so far.
class PollingInterval {
public:
  /// Pauses for no longer than `limit_seconds`.
  void pause(double limit_seconds = longest_nap) {
    const double waited = timer_.seconds();
    if (waited < awake_seconds)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min({waited / 16, longest_nap, limit_seconds})));
  }

  void reset() { timer_ = {}; }

private:
  static constexpr double awake_seconds = 50e-6;
  static constexpr double longest_nap = 1e-3;
  Timer timer_;
};

} // namespace talus
