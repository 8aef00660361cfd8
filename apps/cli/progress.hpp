#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace talus::app {

struct Stopwatch {
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

/// Shows epochs on standard error: one redrawn bar on a terminal, a line each anywhere else.
class Progress {
public:
  /// Shows nothing unless `visible`, which should hold on one rank only.
  Progress(bool visible, int epochs, std::string noun = "epoch");
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Ends the bar's line.
  ~Progress();

  /// `rate` is in `unit`s a second, and is shown only if it is above 0.
  void show(int epoch, const std::string& metrics, double rate, const std::string& unit);

private:
  bool visible_;
  bool terminal_;
  bool drawn_ = false;
  int epochs_;
  int first_ = -1; ///< the epoch at which the timer started
  std::string noun_;
  Stopwatch timer_;
};

/// As in "0.25 s", "3m07s" and "2h05m".
std::string duration_text(double seconds);

} // namespace talus::app
