#pragma once

#include <cstddef>

namespace talus::collectives {

/// Adds `bytes` of floats or doubles from `from` to `to`. They must not overlap.
void add_into(std::byte* to, const std::byte* from, std::size_t bytes, int scalar_bytes);

/// The same, and stores the sums in `copy` too, which may be `from` itself.
void add_into_both(std::byte* to, const std::byte* from, std::byte* copy, std::size_t bytes,
                   int scalar_bytes);

/// Copies past the cache, where the processor can: it saves reading what is overwritten, which
/// pays if the whole is too large to stay in the cache anyway.
void copy_streaming(std::byte* to, const std::byte* from, std::size_t bytes);

} // namespace talus::collectives
