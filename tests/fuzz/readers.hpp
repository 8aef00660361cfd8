#pragma once

#include <talus/runtime/context.hpp>

#include <string>

namespace talus::test {

/// Gives the file to the reader of that name, and uses what comes back. Returns false if the file
/// is refused with an Error. Anything else that goes wrong is a fault.
bool try_reader(const Context& context, const std::string& reader, const std::string& path);

} // namespace talus::test
