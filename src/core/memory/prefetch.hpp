#pragma once

namespace talus {

/// Starts to load the cache line at `address`, which need not be valid.
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  // GCC drops calls to a function that only prefetches, as having no effect. This is an effect.
  asm volatile("");
}

} // namespace talus
