#include "cli/progress.hpp"

#include <fmt/format.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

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

std::string duration_text(double seconds) {
  const long whole = std::lround(seconds);
  if (whole >= 3600)
    return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  if (whole >= 60)
    return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
}

Progress::Progress(bool visible, int epochs, std::string noun)
    : visible_(visible), terminal_(on_terminal()), epochs_(epochs), noun_(std::move(noun)) {}

Progress::~Progress() {
  if (drawn_)
    std::cerr << '\n';
}

void Progress::show(int epoch, const std::string& metrics, double rate, const std::string& unit) {
  if (!visible_)
    return;
  const std::string count =
      fmt::format("{:>{}}/{}", epoch, std::to_string(epochs_).size(), epochs_);
  std::string pace;
  if (first_ < 0) {
    first_ = epoch;
    timer_ = {};
  }
  if (rate > 0)
    pace = fmt::format("  {} {}/s", rate_text(rate), unit);
  if (epoch > first_)
    pace += fmt::format("  {} left",
                        duration_text(timer_.seconds() / (epoch - first_) * (epochs_ - epoch)));
  if (!terminal_) {
    std::cerr << fmt::format("{} {}  {}{}\n", noun_, count, metrics, pace);
    return;
  }
  // A line that wraps could not be redrawn, so it is cut, with the metrics last.
  const int width = terminal_width() - 1;
  const int bar = std::clamp(width / 7, 5, 30);
  const auto filled = static_cast<int>(epochs_ > 0 ? std::int64_t{bar} * epoch / epochs_ : bar);
  const std::string line =
      fmt::format("[{:<{}}] {}{}  {}", std::string(filled, '#'), bar, count, pace, metrics);
  std::cerr << fmt::format("\r{}\x1b[K", line.substr(0, width));
  drawn_ = true;
}

} // namespace talus::app
