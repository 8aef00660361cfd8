#pragma once

#include <talus/train/observer.hpp>

#include <chrono>

namespace talus::app {

/// Shows steps on standard error: one redrawn bar on a terminal, a line each anywhere else.
class Progress {
public:
  void show(const StepReport& step);
  /// Ends the bar's line, if there is one.
  void end_line();

private:
  using Clock = std::chrono::steady_clock;

  bool drawn_ = false;
  int first_ = -1; ///< the step at which the clock started
  Clock::time_point start_;
  Clock::time_point shown_;
};

} // namespace talus::app
