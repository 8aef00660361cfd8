#include "core/util/instruction_set.hpp"

#include <strings.h>

#include <cstdlib>

namespace talus {

int register_bytes() {
#ifdef TALUS_CHOOSES_INSTRUCTIONS
  static const int bytes = [] {
    const char* limit = std::getenv("TALUS_INSTRUCTIONS");
    const auto stops_at = [&](const char* name) {
      return limit != nullptr && strcasecmp(limit, name) == 0;
    };
    if (stops_at("SSE2") || !__builtin_cpu_supports("x86-64-v3"))
      return compiled_register_bytes;
    return stops_at("AVX2") || !__builtin_cpu_supports("x86-64-v4") ? 32 : 64;
  }();
  return bytes;
#else
  return compiled_register_bytes;
#endif
}

const char* instruction_set() {
#if defined(__x86_64__)
#if defined(__AVX__) && !defined(__AVX2__)
  constexpr const char* middle = "AVX";
#else
  constexpr const char* middle = "AVX2";
#endif
  if (register_bytes() == 64)
    return "AVX-512";
  return register_bytes() == 32 ? middle : "SSE2";
#elif defined(__ARM_NEON)
  return "NEON";
#else
  return "generic";
#endif
}

} // namespace talus
