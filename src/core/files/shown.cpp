#include "core/files/shown.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::io {

std::string shown(std::string_view text) {
  std::size_t length = 60;
  while (length < std::min<std::size_t>(text.size(), 64) && (text[length] & 0xc0) == 0x80)
    ++length; // to the end of a character
  return fmt::format("'{}{}'", printable(text.substr(0, length), ""),
                     text.size() > length ? "..." : "");
}

} // namespace talus::io
