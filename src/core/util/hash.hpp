#pragma once

#include <Kokkos_Macros.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

// File checksums are built on these functions, so their values must never change.
namespace talus {

inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// The SplitMix64 finaliser: a bijection in which every input bit affects every output bit.
KOKKOS_INLINE_FUNCTION constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

inline std::uint64_t hash_text(std::string_view text) {
  std::uint64_t hash = mix(text.size() + golden_ratio);
  for (std::size_t at = 0; at < text.size(); at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min<std::size_t>(8, text.size() - at));
    hash = mix(hash ^ word);
  }
  return hash;
}

} // namespace talus
