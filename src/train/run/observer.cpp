#include <talus/train/observer.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus {

void Observer::report(const std::string& text) const {
  if (on_message)
    on_message({Message::Level::report, text});
}

void Observer::note(const std::string& text) const {
  if (on_message)
    on_message({Message::Level::note, text});
}

void Observer::warn(const std::string& text) const {
  if (on_message)
    on_message({Message::Level::warning, text});
}

void Observer::note_each(const std::vector<std::string>& texts) const {
  for (const std::string& text : texts)
    note(text);
}

std::string duration_text(double seconds) {
  const long whole = std::lround(seconds);
  if (whole >= 3600)
    return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  if (whole >= 60)
    return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
}

} // namespace talus
