#pragma once

namespace talus::detail {

/// Ends training once `limit` seconds are spent, or before an epoch that would pass 1.05 times as
/// many. Fed times that are the same on all ranks, it stops them together.
class TimeLimit {
public:
  /// 0 for no limit.
  explicit TimeLimit(double limit) : limit_(limit) {}

  bool reached_after(double epoch_seconds) {
    spent_ += epoch_seconds;
    return limit_ > 0 && (spent_ > limit_ || spent_ + epoch_seconds > 1.05 * limit_);
  }

private:
  double limit_;
  double spent_ = 0;
};

} // namespace talus::detail
