#pragma once

#include "core/util/instruction_set.hpp"

#include <utility>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

// Portable SIMD, on the vector extensions of GCC and Clang.
namespace talus {

template <class Scalar, int Lanes>
struct SimdType {
  using type [[gnu::vector_size(Lanes * sizeof(Scalar))]] = Scalar;
  using unaligned [[gnu::vector_size(Lanes * sizeof(Scalar)), gnu::aligned(sizeof(Scalar))]] =
      Scalar;
};
template <class Scalar, int Lanes>
using Simd = typename SimdType<Scalar, Lanes>::type;

/// The vector of `lane(0)`, `lane(1)`, ...
template <class Scalar, int Lanes, class Lane>
[[gnu::always_inline]] inline Simd<Scalar, Lanes> make_simd(Lane lane) {
  return [&]<int... N>(std::integer_sequence<int, N...>) {
    return Simd<Scalar, Lanes>{lane(N)...};
  }(std::make_integer_sequence<int, Lanes>());
}

/// Returns `kernel.template operator()<Lanes>()`, compiled for the widest registers that the
/// processor has. So many Scalars fill one.
template <class Scalar, class Kernel>
auto with_lanes(const Kernel& kernel) {
  return with_widest_registers([&]<int Bytes>(RegisterBytes<Bytes>) {
    return kernel.template operator()<Bytes / static_cast<int>(sizeof(Scalar))>();
  });
}

// Typed accesses, unlike memcpy, tell the compiler that only Scalars change.
template <int Lanes, class Scalar>
[[gnu::always_inline]] inline Simd<Scalar, Lanes> load_simd(const Scalar* from) {
  return *reinterpret_cast<const typename SimdType<Scalar, Lanes>::unaligned*>(from);
}

template <int Lanes, class Scalar>
[[gnu::always_inline]] inline void store_simd(Scalar* to, Simd<Scalar, Lanes> value) {
  *reinterpret_cast<typename SimdType<Scalar, Lanes>::unaligned*>(to) = value;
}

template <class Scalar, int Lanes>
[[gnu::always_inline]] inline Scalar sum_lanes(Simd<Scalar, Lanes> value) {
  if constexpr (Lanes == 1) {
    return value[0];
  } else {
    constexpr int half = Lanes / 2;
    return sum_lanes<Scalar, half>(make_simd<Scalar, half>([&](int n) { return value[n]; }) +
                                   make_simd<Scalar, half>([&](int n) { return value[half + n]; }));
  }
}

/// While it lives, this thread treats subnormal numbers as zero. Factors that the penalty drives
/// to zero would otherwise slow some x86 processors a hundredfold.
class [[maybe_unused]] FlushSubnormals {
public:
#ifdef __SSE__
  FlushSubnormals() { _mm_setcsr(saved_ | flush_results | flush_inputs); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

private:
  static constexpr unsigned flush_results = 0x8000;
  static constexpr unsigned flush_inputs = 0x0040;
  unsigned saved_ = _mm_getcsr();
#endif
};

} // namespace talus
