#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace talus {

/// A line for the user. It names options as an Error does; see `spell_options`.
struct Message {
  enum class Level : std::uint8_t {
    report,  ///< what was read, or how well the model does
    note,    ///< what Talus has decided or passed over
    warning, ///< a sign that the result is not what the user wants
  };
  Level level;
  std::string text;
};

/// An epoch or an iteration that is done.
struct StepReport {
  std::string unit; ///< "epoch" or "iteration"
  int done = 0;
  int planned = 0;
  std::string measures; ///< as in "test RMSE 0.86  train loss 0.61"
  double rate = 0;      ///< in `items` a second
  std::string items;
  std::string event = {}; ///< its line in the log, which is JSON
};

/// How a front end follows a run. The first two are called on every rank, but during coded training
/// on rank 0 alone. None may communicate.
struct Observer {
  std::function<void(const Message&)> on_message = {};
  std::function<void(const StepReport&)> on_step = {};
  /// Asked between steps. If it says so on any rank, all throw an Error.
  std::function<bool()> wants_stop = {};

  // Each passes its text on to `on_message`.
  void report(const std::string& text) const;
  void note(const std::string& text) const;
  void warn(const std::string& text) const;
  void note_each(const std::vector<std::string>& texts) const;
};

/// As in "0.25 s", "3m07s" and "2h05m".
std::string duration_text(double seconds);

} // namespace talus
