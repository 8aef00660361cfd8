#pragma once

#include "io/bytes/byte_stream.hpp"
#include "io/formats/row_list.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The headers and the values of IDX and .npy arrays, wherever their bytes come from.
namespace talus::io {

struct ArrayHeader {
  std::string type; ///< NumPy's kind and size, as in "f4"
  bool big_endian = false;
  bool column_major = false;
  double divisor = 1; ///< of each value, which takes IDX bytes to [0, 1]
  std::vector<std::int64_t> shape;

  std::int64_t element_bytes() const { return type[1] - '0'; }
};

/// Reads the first bytes, and tells whether they are those of an array.
bool starts_as_array(ByteStream& stream);

/// Refuses a type that cannot be read.
ArrayHeader read_array_header(ByteStream& stream);

/// Reads `count` values into every `stride`-th element of `out`.
template <class T>
void read_array_values(ByteStream& stream, const ArrayHeader& header, std::int64_t count, T* out,
                       std::int64_t stride);

/// This rank's even share of the rows of a file, with all further dimensions flattened. Gzip cannot
/// be entered in the middle, so each rank unpacks, and drops, what precedes its rows. IDX bytes are
/// taken to [0, 1] if they are to be `scaled`. On this rank alone.
template <class T>
HostMatrix<T> read_array(const Communicator& comm, const std::string& path, bool scaled,
                         Missing missing);

/// `type` and `shape` are in NumPy's notation, as in "<f8" and "(3,)".
std::string npy_header(std::string_view type, std::string_view shape);

} // namespace talus::io
