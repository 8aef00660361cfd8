#pragma once

#include <exception>
#include <string>

namespace talus {

/// The message of `error`. If that is a lack of host or device memory, it also gives the remedy.
std::string explain(const std::exception& error);

} // namespace talus
