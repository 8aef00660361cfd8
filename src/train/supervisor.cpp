#include "train/supervisor.hpp"

#include "train/suspension.hpp"

#include <fmt/format.h>

namespace talus::train {

Supervisor::Supervisor(const Communicator& comm, Checkpointing checkpointing, double max_seconds,
                       std::function<void()> write)
    : comm_(comm), checkpointing_(std::move(checkpointing)), lock_(comm, checkpointing_.path),
      max_seconds_(max_seconds), write_(std::move(write)) {}

bool Supervisor::out_of_time_after(double seconds) {
  stepped_ = true;
  spent_seconds_ += seconds;
  out_of_time_ = max_seconds_ > 0 &&
                 (spent_seconds_ > max_seconds_ || spent_seconds_ + seconds > 1.05 * max_seconds_);
  return out_of_time_;
}

bool Supervisor::goes_on(int done, bool complete) {
  if (checkpointing_.path.empty())
    return !complete && !out_of_time_;
  const bool asked = stepped_ && take_suspension_request(); // or a job might requeue for ever
  const bool due = stepped_ && since_written_.seconds() >= checkpointing_.interval_seconds;
  std::array<std::int64_t, 2> votes{asked ? 1 : 0, due ? 1 : 0};
  comm_.sum_each(votes);
  suspended_ = !complete && (out_of_time_ || votes[0] > 0);
  if (complete || suspended_ || votes[1] > 0)
    write(done);
  return !complete && !suspended_;
}

void Supervisor::write(int done) {
  write_();
  since_written_ = {};
  if (checkpointing_.on_written)
    checkpointing_.on_written(done, suspended_);
}

void Supervisor::write_and_rethrow(int done, const PeerTimeout& timeout) {
  try {
    write(done);
  } catch (const Error& error) { // which the silent ranks could never hear of
    throw PeerTimeout(fmt::format("{}; and then {}", timeout.what(), error.what()));
  }
  throw PeerTimeout(
      fmt::format("{}; training can resume from {}", timeout.what(), checkpointing_.path));
}

void throw_suspended(const Checkpointing& checkpointing) {
  throw Suspended(
      fmt::format("training has stopped early, and can resume from {}", checkpointing.path));
}

} // namespace talus::train
