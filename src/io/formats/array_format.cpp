#include "io/formats/array_format.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/half.hpp"
#include "io/bytes/gzip_stream.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace talus::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// Empty if `magic` is not that of an IDX file.
std::string idx_type(std::string_view magic) {
  if (magic.size() >= 4 && magic[0] == 0 && magic[1] == 0)
    for (const auto& [code, type] : {std::pair{8, "u1"}, std::pair{9, "i1"}, std::pair{11, "i2"},
                                     std::pair{12, "i4"}, std::pair{13, "f4"}, std::pair{14, "f8"}})
      if (magic[2] == code)
        return type;
  return {};
}

std::int64_t to_count(std::string bytes, bool big_endian) {
  if (big_endian)
    std::ranges::reverse(bytes);
  std::int64_t count = 0;
  std::memcpy(&count, bytes.data(), bytes.size());
  return count;
}

ArrayHeader parse_array_header(ByteStream& stream) {
  ArrayHeader header;
  const std::string magic = stream.read(4);
  if (header.type = idx_type(magic); !header.type.empty()) {
    header.big_endian = true;
    header.divisor = header.type == "u1" ? 255 : 1;
    for (int i = 0; i < static_cast<unsigned char>(magic[3]); ++i)
      header.shape.push_back(to_count(stream.read(4), true));
    return header;
  }
  if (!npy_magic.starts_with(magic))
    stream.fail("this is not an array");
  const int major_version = static_cast<unsigned char>(stream.read(4)[2]);
  const std::int64_t length = to_count(stream.read(major_version == 1 ? 2 : 4), false);
  const std::string text = stream.read(std::min<std::int64_t>(length, 1 << 16));
  const auto between = [&](std::string_view key, char open, char close) {
    const std::size_t at = text.find(key);
    const std::size_t begin = at == std::string::npos ? at : text.find(open, at + key.size());
    if (begin == std::string::npos)
      stream.fail("the .npy header is malformed");
    return text.substr(begin + 1, text.find(close, begin + 1) - begin - 1);
  };
  const std::string descr = between("'descr'", '\'', '\'');
  header.big_endian = descr.starts_with('>');
  header.type = descr.substr(std::min<std::size_t>(1, descr.size()));
  header.column_major = between("'fortran_order'", ':', ',').find("True") != std::string::npos;
  const std::string shape = between("'shape'", '(', ')');
  FieldSplitter splitter({","});
  for (const std::string_view extent : splitter.split(shape))
    if (!extent.empty())
      header.shape.push_back(to_integer(extent).value_or(-1));
  return header;
}

/// Reads `count` stored values into every `stride`-th element of `out`.
template <class Stored, class T>
void convert(ByteStream& stream, const ArrayHeader& header, std::int64_t count, T* out,
             std::int64_t stride) {
  constexpr std::int64_t chunk = 1 << 16;
  const auto divisor = static_cast<T>(header.divisor);
  for (std::int64_t done = 0; done < count; done += chunk) {
    const std::int64_t length = std::min(chunk, count - done);
    std::string bytes = stream.read(length * sizeof(Stored));
    for (std::int64_t i = 0; i < length; ++i) {
      char* stored = &bytes[i * sizeof(Stored)];
      if (header.big_endian)
        std::reverse(stored, stored + sizeof(Stored));
      Stored value{};
      std::memcpy(static_cast<void*>(&value), stored, sizeof value);
      out[(done + i) * stride] = static_cast<T>(value) / divisor;
    }
  }
}

template <class T>
auto converter_for(const ByteStream& stream, const std::string& type) {
  for (const auto& [name, function] :
       {std::pair{"f4", &convert<float, T>}, std::pair{"f8", &convert<double, T>},
        std::pair{"b1", &convert<std::uint8_t, T>}, std::pair{"u1", &convert<std::uint8_t, T>},
        std::pair{"i1", &convert<std::int8_t, T>}, std::pair{"u2", &convert<std::uint16_t, T>},
        std::pair{"i2", &convert<std::int16_t, T>}, std::pair{"u4", &convert<std::uint32_t, T>},
        std::pair{"i4", &convert<std::int32_t, T>}, std::pair{"u8", &convert<std::uint64_t, T>},
        std::pair{"i8", &convert<std::int64_t, T>}, std::pair{"f2", &convert<Half, T>}})
    if (type == name)
      return function;
  stream.fail(type == "O" ? "the array holds pickled Python objects; save it as float32, or as CSV"
                          : fmt::format("the element type {} is not supported; save it as float32",
                                        shown(type)));
}

} // namespace

bool starts_as_array(ByteStream& stream) {
  const std::string magic = stream.read_up_to(npy_magic.size());
  return magic == npy_magic || !idx_type(magic).empty();
}

ArrayHeader read_array_header(ByteStream& stream) {
  ArrayHeader header = parse_array_header(stream);
  converter_for<double>(stream, header.type);
  return header;
}

template <class T>
void read_array_values(ByteStream& stream, const ArrayHeader& header, std::int64_t count, T* out,
                       std::int64_t stride) {
  converter_for<T>(stream, header.type)(stream, header, count, out, stride);
}

template void read_array_values(ByteStream&, const ArrayHeader&, std::int64_t, double*,
                                std::int64_t);

template <class T>
HostMatrix<T> read_array(const Communicator& comm, const std::string& path, bool scaled,
                         Missing missing) {
  GzipStream stream(path);
  ArrayHeader header = read_array_header(stream);
  if (!scaled)
    header.divisor = 1;
  const std::int64_t element_bytes = header.element_bytes();
  std::int64_t bytes = element_bytes;
  for (const std::int64_t extent : header.shape)
    if (extent < 1 || __builtin_mul_overflow(bytes, extent, &bytes))
      stream.fail("the array is empty, or its shape is malformed");
  if (header.shape.empty() || (header.column_major && header.shape.size() > 2))
    stream.fail("expected an array with a row for each sample; save it in C order");

  const std::int64_t rows = header.shape[0];
  const std::int64_t columns = bytes / element_bytes / rows;
  const Range own = comm.share(rows);
  constexpr std::int64_t best_compression = 1032; // of gzip
  if (bytes / best_compression > open_input(path).size())
    stream.fail("the file is truncated: it has fewer values than its header declares");
  require_room(path, own.size(), columns, sizeof(T));
  const auto values = allocate<HostMatrix<T>>("talus::io::array", own.size(), columns);
  const std::int64_t passes = header.column_major ? columns : 1;
  const std::int64_t width = columns / passes;
  for (std::int64_t pass = 0; pass < passes && own.size() > 0; ++pass) {
    stream.skip((pass == 0 ? own.begin : rows - own.size()) * width * element_bytes);
    read_array_values(stream, header, own.size() * width, values.data() + pass, passes);
  }
  if (own.size() > 0 && own.end == rows && !stream.read_up_to(1).empty())
    stream.fail("the file has more values than its header declares");

  const std::span all(values.data(), values.size());
  const auto is_bad = [fills = missing != Missing::error](T x) {
    return std::isinf(x) || (std::isnan(x) && !fills);
  };
  if (const auto bad = std::ranges::find_if(all, is_bad); bad != all.end())
    stream.fail(fmt::format("sample {} has a value that is not finite{}",
                            own.begin + (bad - all.begin()) / columns + 1,
                            std::is_same_v<T, float> ? " in single precision" : ""));
  return values;
}

template HostMatrix<float> read_array(const Communicator&, const std::string&, bool, Missing);
template HostMatrix<double> read_array(const Communicator&, const std::string&, bool, Missing);

std::string npy_header(std::string_view type, std::string_view shape) {
  constexpr int text_bytes = 118; // which aligns the values to 64
  const std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", type, shape);
  return std::string(npy_magic) + std::string{1, 0, text_bytes, 0} +
         fmt::format("{:<{}}\n", text, text_bytes - 1);
}

} // namespace talus::io
