#include "comm/deadline.hpp"

#include "comm/roll_call.hpp"

#include <talus/core/error.hpp>
#include <talus/runtime/runtime.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <future>
#include <thread>
#include <utility>

namespace talus::comm {
namespace {

PeerTimeout timeout_after(double seconds, std::string_view awaited) {
  return PeerTimeout{fmt::format(
      "waited {} s for {}, which may have stopped; if it is only slow, raise `.timeout_seconds`",
      seconds, awaited)};
}

} // namespace

double& usual_timeout_seconds() {
  static double seconds = RuntimeOptions().timeout_seconds;
  return seconds;
}

void require_valid_timeout(double seconds) {
  if (!(seconds > 0))
    throw OptionError(fmt::format("the timeout must be above 0, but is {}", seconds));
}

void show_progress() {
  RollCall::attend_all();
}

std::string name_ranks(const std::vector<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(ranks, ", "));
}

double AwakeTimer::seconds() {
  constexpr double longest_lap = 1;
  return seconds_ += std::min(std::exchange(lap_, {}).seconds(), longest_lap);
}

Deadline::Deadline(RollCall* roll_call, double timeout_seconds, std::optional<int> peer)
    : roll_call_(roll_call), timeout_seconds_(timeout_seconds), peer_(peer) {
  if (roll_call_ != nullptr)
    roll_call_->attend();
}

void Deadline::restart() {
  *this = Deadline(roll_call_, timeout_seconds_, peer_);
}

void Deadline::check() {
  const double waited = timer_.seconds();
  const double usual_wait = timeout_seconds_ / 8;
  if (roll_call_ != nullptr) {
    roll_call_->attend(waited);
    if (!called_ && waited - renewed_at_ > usual_wait) {
      roll_call_->call(peer_);
      called_ = true;
      renewed_at_ = waited;
    }
  }
  if (waited - renewed_at_ <= timeout_seconds_)
    return;
  if (roll_call_ == nullptr || !roll_call_->absent().empty() ||
      !roll_call_->heard_of_progress(usual_wait))
    expire();
  renewed_at_ = waited;
  called_ = false;
}

void Deadline::expire() const {
  if (roll_call_ == nullptr)
    throw timeout_after(timeout_seconds_, "another rank");
  roll_call_->timed_out = true;
  if (const std::vector<int> absent = roll_call_->absent(); !absent.empty())
    throw timeout_after(timeout_seconds_, name_ranks(absent));
  throw PeerTimeout(fmt::format("waited {} s, while every other rank was waiting too; either the "
                                "ranks do not make the same calls, or one has only just stopped",
                                timeout_seconds_));
}

void run_under_watchdog(const char* purpose, const std::function<void()>& call,
                        double timeout_seconds) {
  if (std::isinf(timeout_seconds)) {
    call();
    return;
  }
  std::promise<void> returned;
  const std::jthread watchdog([=, end = returned.get_future()] {
    for (AwakeTimer timer;
         end.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready;)
      if (timer.seconds() > timeout_seconds)
        throw timeout_after(timeout_seconds, fmt::format("a rank that is needed {}", purpose));
  });
  call();
  returned.set_value();
}

} // namespace talus::comm
