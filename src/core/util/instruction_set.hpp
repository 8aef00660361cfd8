#pragma once

// A build for a whole family of x86 processors compiles its hot loops once more for each wider
// instruction set. That rests on `flatten`, which only GCC applies through all levels of calls.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__NVCC__) &&       \
    !defined(__AVX512F__) && !defined(TALUS_NATIVE)
#define TALUS_CHOOSES_INSTRUCTIONS
#endif

namespace talus {

#if defined(__AVX512F__)
inline constexpr int compiled_register_bytes = 64;
#elif defined(__AVX__)
inline constexpr int compiled_register_bytes = 32;
#else
inline constexpr int compiled_register_bytes = 16;
#endif

/// Of the vectors in the hot loops. The variable TALUS_INSTRUCTIONS can forbid the wider ones.
int register_bytes();

/// The name of their instruction set, as in "AVX2".
const char* instruction_set();

template <int Bytes>
struct RegisterBytes {};

#ifdef TALUS_CHOOSES_INSTRUCTIONS
template <class Kernel>
[[gnu::target("avx2,fma,bmi,bmi2"), gnu::flatten]] auto with_avx2(const Kernel& kernel) {
  return kernel(RegisterBytes<32>{});
}

template <class Kernel>
[[gnu::target("avx2,fma,bmi,bmi2,avx512f,avx512vl,avx512bw,avx512dq"), gnu::flatten]] auto
with_avx512(const Kernel& kernel) {
  return kernel(RegisterBytes<64>{});
}
#endif

/// Returns `kernel(RegisterBytes<N>{})`, compiled for `instruction_set()` with all that it inlines.
template <class Kernel>
auto with_widest_registers(const Kernel& kernel) {
#ifdef TALUS_CHOOSES_INSTRUCTIONS
  const int bytes = register_bytes();
  if (bytes == 64)
    return with_avx512(kernel);
  if (compiled_register_bytes < 32 && bytes == 32)
    return with_avx2(kernel);
#endif
  return kernel(RegisterBytes<compiled_register_bytes>{});
}

} // namespace talus
