#pragma once

#include <string>
#include <string_view>

namespace talus::io {

/// `text` for a message: in quotes, shortened, with control characters escaped.
std::string shown(std::string_view text);

} // namespace talus::io
