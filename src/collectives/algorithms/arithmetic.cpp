#include "collectives/algorithms/arithmetic.hpp"

#include "core/util/simd.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <cstdint>
#include <cstring>

namespace talus::collectives {
namespace {

template <class Scalar>
void add_plainly(Scalar* __restrict to, const Scalar* __restrict from, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i)
    to[i] += from[i];
}

template <class Scalar>
void add(Scalar* to, const Scalar* from, std::size_t count) {
  with_widest_registers([&](auto) { add_plainly(to, from, count); });
}

template <class Scalar>
void add_both_ways(Scalar* a, Scalar* b, std::size_t count) {
  with_lanes<Scalar>([=]<int Lanes>() {
    std::size_t i = 0;
    for (; i + Lanes <= count; i += Lanes) {
      const auto sum = load_simd<Lanes>(a + i) + load_simd<Lanes>(b + i);
      store_simd<Lanes>(a + i, sum);
      store_simd<Lanes>(b + i, sum);
    }
    for (; i < count; ++i)
      b[i] = a[i] += b[i];
  });
}

template <class Scalar>
void add_twice(std::byte* to, const std::byte* from, std::byte* copy, std::size_t bytes) {
  auto* sums = reinterpret_cast<Scalar*>(to);
  if (copy == from) {
    add_both_ways(sums, reinterpret_cast<Scalar*>(copy), bytes / sizeof(Scalar));
  } else {
    add(sums, reinterpret_cast<const Scalar*>(from), bytes / sizeof(Scalar));
    std::memcpy(copy, to, bytes);
  }
}

} // namespace

void add_into_both(std::byte* to, const std::byte* from, std::byte* copy, std::size_t bytes,
                   int scalar_bytes) {
  (scalar_bytes == sizeof(float) ? add_twice<float> : add_twice<double>)(to, from, copy, bytes);
}

void add_into(std::byte* to, const std::byte* from, std::size_t bytes, int scalar_bytes) {
  if (scalar_bytes == sizeof(float))
    add(reinterpret_cast<float*>(to), reinterpret_cast<const float*>(from), bytes / sizeof(float));
  else
    add(reinterpret_cast<double*>(to), reinterpret_cast<const double*>(from),
        bytes / sizeof(double));
}

void copy_streaming(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  if (reinterpret_cast<std::uintptr_t>(to) % sizeof(__m128i) == 0) {
    for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    _mm_sfence(); // such stores are not ordered with the flag that announces them
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

} // namespace talus::collectives
