#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

namespace talus::io {

/// How a reader wants a field.
enum class Use : std::uint8_t { none, number, text };

/// One row of a table. It lasts until the next is read.
struct Record {
  std::span<const std::string_view> fields;
  /// Null for text. Otherwise, where a field was wanted as a number and is stored as one, its
  /// value, and the field itself is empty. NaN elsewhere.
  const double* stored = nullptr;

  double stored_number(std::size_t field) const { return stored != nullptr ? stored[field] : NAN; }
};

} // namespace talus::io
