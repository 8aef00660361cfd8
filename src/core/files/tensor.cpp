#include "core/files/tensor.hpp"

#include "core/util/hash.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace talus::io {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

template <class Word>
std::uint64_t sum_hashes(const TensorPart& part) {
  const std::uint64_t key = hash_text(part.info.name) + part.first;
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < part.bytes.size() / sizeof(Word); ++i) {
    Word word = 0;
    std::memcpy(&word, &part.bytes[i * sizeof word], sizeof word);
    sum += mix(word + (key + i) * golden_ratio);
  }
  return sum;
}

} // namespace

std::int64_t TensorInfo::element_bytes() const {
  if (dtype == "F64" || dtype == "I64")
    return 8;
  if (dtype == "F32" || dtype == "I32" || dtype == "U32")
    return 4;
  return dtype == "U8" ? 1 : 0;
}

std::int64_t TensorInfo::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::uint64_t hash_elements(const TensorPart& part) {
  if (part.info.element_bytes() == 8)
    return sum_hashes<std::uint64_t>(part);
  return part.info.element_bytes() == 4 ? sum_hashes<std::uint32_t>(part)
                                        : sum_hashes<std::uint8_t>(part);
}

std::string checksum_text(std::uint64_t sum) {
  return fmt::format("{:016x}", sum);
}

std::string header_checksum(std::vector<TensorInfo> tensors, const Metadata& metadata) {
  std::ranges::sort(tensors, {}, &TensorInfo::name);
  std::string text;
  for (const TensorInfo& tensor : tensors)
    text += fmt::format("{} {} {}\n", tensor.name, tensor.dtype, fmt::join(tensor.shape, "x"));
  for (const auto& [key, value] : metadata)
    if (key != "header_checksum")
      text += fmt::format("{}={}\n", key, value);
  return checksum_text(hash_text(text));
}

} // namespace talus::io
