#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

// The short way through delimited text. A line is plain if it has a given number of fields, none
// of them empty, with no blank, quote or control character in them, and starts with neither a
// comment sign nor what could be a byte order mark.
namespace talus::io {

/// So many zeros must follow the text that `split_plain_line` looks at.
inline constexpr std::size_t plain_line_padding = 32;

/// The first byte from `at` on that is `stop`, a quote, a blank or a control character.
inline const char* end_of_plain_field(const char* at, char stop) {
#ifdef __SSE2__
  for (;; at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const auto mask_of = [&](__m128i wanted) {
      return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, wanted));
    };
    if (const unsigned mask = mask_of(_mm_min_epu8(bytes, _mm_set1_epi8(' '))) |
                              mask_of(_mm_set1_epi8('"')) | mask_of(_mm_set1_epi8(stop));
        mask != 0)
      return at + std::countr_zero(mask);
  }
#elif defined(__ARM_NEON)
  for (;; at += sizeof(uint8x16_t)) {
    const uint8x16_t bytes = vld1q_u8(reinterpret_cast<const std::uint8_t*>(at));
    const uint8x16_t ends = vcleq_u8(bytes, vdupq_n_u8(' ')) | vceqq_u8(bytes, vdupq_n_u8('"')) |
                            vceqq_u8(bytes, vdupq_n_u8(stop));
    // Narrowing leaves four bits for each byte.
    if (const std::uint64_t mask =
            vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(ends), 4)), 0);
        mask != 0)
      return at + std::countr_zero(mask) / 4;
  }
#else
  while (static_cast<unsigned char>(*at) > ' ' && *at != '"' && *at != stop)
    ++at;
  return at;
#endif
}

/// If the line at `at` is plain, fills `fields` as a FieldSplitter would, and returns the start of
/// the next line. Otherwise, and for a delimiter of more than two bytes, null.
inline const char* split_plain_line(const char* at, std::string_view delimiter,
                                    std::span<std::string_view> fields) {
  const std::size_t step = delimiter.size();
  if (step == 0 || step > 2 || *at == '#' || *at == '%' || *at == '\xef')
    return nullptr;
  for (std::string_view& field : fields) {
    const char* end = end_of_plain_field(at, delimiter.front());
    if (end == at)
      return nullptr;
    field = {at, end};
    if (&field == &fields.back()) {
      end += *end == '\r' ? 1 : 0;
      return *end == '\n' ? end + 1 : nullptr;
    }
    if (*end != delimiter.front() || end[step - 1] != delimiter.back())
      return nullptr;
    at = end + step;
  }
  return nullptr;
}

} // namespace talus::io
