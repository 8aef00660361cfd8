#pragma once

#include <atomic>

namespace talus::io {

/// Called after each read and write, if set, so that ranks which wait hear of a slow disk.
extern std::atomic<void (*)()> on_transfer;

} // namespace talus::io
