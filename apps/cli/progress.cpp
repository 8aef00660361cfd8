#include "cli/progress.hpp"

#include <fmt/format.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <utility>

namespace talus::app {
namespace {

bool on_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string rate_text(double rate) {
  if (rate >= 1e6)
    return fmt::format("{:.1f}M", rate / 1e6);
  return rate >= 1e3 ? fmt::format("{:.1f}k", rate / 1e3) : fmt::format("{:.1f}", rate);
}

} // namespace

void Progress::end_line() {
  if (std::exchange(drawn_, false))
    std::cerr << '\n';
}

void Progress::show(const StepReport& step) {
  const Clock::time_point now = Clock::now();
  if (first_ < 0) {
    first_ = step.done;
    start_ = now;
  } else if (step.unit == "iteration" && now - shown_ < std::chrono::milliseconds(250)) {
    return;
  }
  shown_ = now;
  const std::string count =
      fmt::format("{:>{}}/{}", step.done, std::to_string(step.planned).size(), step.planned);
  std::string pace;
  if (step.rate > 0)
    pace = fmt::format("  {} {}/s", rate_text(step.rate), step.items);
  if (const std::chrono::duration<double> spent = now - start_; step.done > first_)
    pace += fmt::format("  {} left", duration_text(spent.count() / (step.done - first_) *
                                                   (step.planned - step.done)));
  if (!on_terminal()) {
    std::cerr << fmt::format("{} {}  {}{}\n", step.unit, count, step.measures, pace);
    return;
  }
  // A line that wraps could not be redrawn, so it is cut, with the metrics last.
  const int width = terminal_width() - 1;
  const int bar = std::clamp(width / 7, 5, 30);
  const auto filled =
      static_cast<int>(step.planned > 0 ? std::int64_t{bar} * step.done / step.planned : bar);
  const std::string line =
      fmt::format("[{:<{}}] {}{}  {}", std::string(filled, '#'), bar, count, pace, step.measures);
  std::cerr << fmt::format("\r{}\x1b[K", line.substr(0, width));
  drawn_ = true;
}

} // namespace talus::app
