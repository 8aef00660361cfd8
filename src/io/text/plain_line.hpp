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

/// Finds the bytes that may end a plain field: `stop`, a quote, a blank or a control character. One
/// look usually covers a whole line, so that no field waits for the one before.
class FieldEnds {
public:
  FieldEnds(const char* at, char stop) : block_(at), stop_(stop), marks_(look()) {}

  const char* next() {
    for (; marks_ == 0; marks_ = look())
      block_ += block_bytes;
    const char* end = block_ + std::countr_zero(marks_) / bits_per_byte;
    marks_ &= marks_ - 1;
    return end;
  }

private:
#ifdef __SSE2__
  static constexpr int block_bytes = 32;
  static constexpr int bits_per_byte = 1;

  std::uint64_t look() const {
    const auto half = [&](const char* at) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
      const auto equals = [&](__m128i wanted) { return _mm_cmpeq_epi8(bytes, wanted); };
      return static_cast<std::uint64_t>(
          _mm_movemask_epi8(equals(_mm_min_epu8(bytes, _mm_set1_epi8(' '))) |
                            equals(_mm_set1_epi8('"')) | equals(_mm_set1_epi8(stop_))));
    };
    return half(block_) | half(block_ + 16) << 16;
  }
#elif defined(__ARM_NEON)
  static constexpr int block_bytes = 16;
  static constexpr int bits_per_byte = 4; // as narrowing leaves them

  std::uint64_t look() const {
    const uint8x16_t bytes = vld1q_u8(reinterpret_cast<const std::uint8_t*>(block_));
    const uint8x16_t ends = vcleq_u8(bytes, vdupq_n_u8(' ')) | vceqq_u8(bytes, vdupq_n_u8('"')) |
                            vceqq_u8(bytes, vdupq_n_u8(stop_));
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(ends), 4)), 0) &
           0x1111'1111'1111'1111;
  }
#else
  static constexpr int block_bytes = 1;
  static constexpr int bits_per_byte = 1;

  std::uint64_t look() const {
    return static_cast<unsigned char>(*block_) <= ' ' || *block_ == '"' || *block_ == stop_ ? 1 : 0;
  }
#endif

  const char* block_;
  char stop_;
  std::uint64_t marks_;
};

/// If the line at `at` is plain, fills `fields` as a FieldSplitter would, and returns the start of
/// the next line. Otherwise, and for a delimiter of more than two bytes, null.
inline const char* split_plain_line(const char* at, std::string_view delimiter,
                                    std::span<std::string_view> fields) {
  const std::size_t step = delimiter.size();
  if (step == 0 || step > 2 || *at == '#' || *at == '%' || *at == '\xef')
    return nullptr;
  FieldEnds ends(at, delimiter.front());
  for (std::string_view& field : fields) {
    const char* end = ends.next();
    if (end < at) // within a delimiter of two bytes
      end = ends.next();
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
