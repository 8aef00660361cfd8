#pragma once

#include <array>
#include <cstddef>

namespace talus {

/// Beside an enumeration stands an array such as `mf::method_names`, with the word that files, logs
/// and the command line use for each enumerator. This looks one up.
template <std::size_t Count, class Enum>
constexpr const char* name_in(const std::array<const char*, Count>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

} // namespace talus
