#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace talus::io {

using Metadata = std::map<std::string, std::string>;

/// The safetensors name of an element type.
template <class T>
constexpr const char* dtype_of() {
  if constexpr (std::is_same_v<T, float>)
    return "F32";
  else if constexpr (std::is_same_v<T, double>)
    return "F64";
  else if constexpr (std::is_same_v<T, std::int64_t>)
    return "I64";
  else if constexpr (std::is_same_v<T, std::int32_t>)
    return "I32";
  else if constexpr (std::is_same_v<T, std::uint32_t>)
    return "U32";
  else if constexpr (std::is_same_v<T, char>)
    return "U8";
}

struct TensorInfo {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;

  /// 0 for a type that Talus does not use.
  std::int64_t element_bytes() const;
  std::int64_t elements() const;
  std::int64_t bytes() const { return elements() * element_bytes(); }
};

/// One rank's consecutive elements of a tensor, in row-major order.
struct TensorPart {
  TensorInfo info;
  std::int64_t first = 0;
  std::span<const std::byte> bytes;
};

template <class T>
TensorPart tensor_part(std::string name, std::vector<std::int64_t> shape, std::int64_t first,
                       std::span<const T> values) {
  return {{std::move(name), dtype_of<T>(), std::move(shape)}, first, std::as_bytes(values)};
}

/// The sum, modulo 2^64, of a hash of each element with its tensor's name and its position. A
/// checksum is that of all parts, so it does not depend on how the elements are cut.
std::uint64_t hash_elements(const TensorPart& part);

/// As 16 hexadecimal digits.
std::string checksum_text(std::uint64_t sum);

/// Covers what the checksum of the elements does not: types, shapes and metadata.
std::string header_checksum(std::vector<TensorInfo> tensors, const Metadata& metadata);

} // namespace talus::io
