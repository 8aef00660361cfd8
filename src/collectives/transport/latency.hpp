#pragma once

#include "core/util/timer.hpp"

namespace talus::collectives {

/// Holds back one arrival for the latency that is added to a link.
class Delay {
public:
  /// Call when the arrival is first seen.
  void begin(double seconds) {
    seconds_ = seconds;
    if (seconds > 0)
      timer_ = {};
  }

  bool over() const { return seconds_ <= 0 || timer_.seconds() >= seconds_; }

private:
  double seconds_ = 0;
  Timer timer_;
};

} // namespace talus::collectives
