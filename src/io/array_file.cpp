#include "io/array_file.hpp"

#include "core/allocate.hpp"
#include "io/fields.hpp"
#include "io/file.hpp"
#include "machine/topology.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

namespace talus::detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// A file that is unpacked as it is read, if it is gzipped.
class Stream {
public:
  explicit Stream(const std::string& path) : path_(path), file_(nullptr, gzclose) {
    open_input(path); // for its messages
    file_.reset(gzopen(path.c_str(), "rb"));
    if (!file_)
      fail("cannot read it");
    gzbuffer(file_.get(), 1U << 17);
  }

  std::string read_up_to(std::size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(gzfread(bytes.data(), 1, count, file_.get()));
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code != Z_OK)
      fail(code == Z_BUF_ERROR ? "the file is truncated" : "the file is damaged");
    return bytes;
  }

  std::string read(std::size_t count) {
    std::string bytes = read_up_to(count);
    if (bytes.size() < count)
      fail("the file is truncated: it has fewer values than its header declares");
    return bytes;
  }

  void skip(std::int64_t bytes) { gzseek(file_.get(), bytes, SEEK_CUR); }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}", path_, cause));
  }

private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

struct ArrayHeader {
  std::string type; ///< NumPy's kind and size, as in "f4"
  bool big_endian = false;
  bool column_major = false;
  double divisor = 1;
  std::vector<std::int64_t> shape;
};

/// Empty if `magic` is not that of an IDX file.
std::string idx_type(std::string_view magic) {
  if (magic.size() >= 4 && magic[0] == 0 && magic[1] == 0)
    for (const auto& [code, type] :
         {std::pair{8, "u1"}, {9, "i1"}, {11, "i2"}, {12, "i4"}, {13, "f4"}, {14, "f8"}})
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

ArrayHeader read_header(Stream& stream) {
  ArrayHeader header;
  const std::string magic = stream.read(4);
  if (header.type = idx_type(magic); !header.type.empty()) {
    header.big_endian = true;
    header.divisor = header.type == "u1" ? 255 : 1;
    for (int i = 0; i < static_cast<unsigned char>(magic[3]); ++i)
      header.shape.push_back(to_count(stream.read(4), true));
    return header;
  }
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
  FieldSplitter splitter(",");
  for (const std::string_view extent : splitter.split(shape))
    if (!extent.empty())
      header.shape.push_back(to_integer(extent).value_or(-1));
  return header;
}

/// Reads `count` stored values into every `stride`-th element of `out`.
template <class Stored, class T>
void convert(Stream& stream, const ArrayHeader& header, std::int64_t count, T* out,
             std::int64_t stride) {
  constexpr std::int64_t chunk = 1 << 16;
  const auto divisor = static_cast<T>(std::is_same_v<T, float> ? header.divisor : 1);
  for (std::int64_t done = 0; done < count; done += chunk) {
    const std::int64_t length = std::min(chunk, count - done);
    std::string bytes = stream.read(length * sizeof(Stored));
    for (std::int64_t i = 0; i < length; ++i) {
      char* stored = &bytes[i * sizeof(Stored)];
      if (header.big_endian)
        std::reverse(stored, stored + sizeof(Stored));
      Stored value{};
      std::memcpy(&value, stored, sizeof value);
      out[(done + i) * stride] = static_cast<T>(value) / divisor;
    }
  }
}

template <class T>
auto converter_for(const Stream& stream, const std::string& type) {
  for (const auto& [name, function] : {std::pair{"f4", &convert<float, T>},
                                       {"f8", &convert<double, T>},
                                       {"b1", &convert<std::uint8_t, T>},
                                       {"u1", &convert<std::uint8_t, T>},
                                       {"i1", &convert<std::int8_t, T>},
                                       {"u2", &convert<std::uint16_t, T>},
                                       {"i2", &convert<std::int16_t, T>},
                                       {"u4", &convert<std::uint32_t, T>},
                                       {"i4", &convert<std::int32_t, T>},
                                       {"u8", &convert<std::uint64_t, T>},
                                       {"i8", &convert<std::int64_t, T>}})
    if (type == name)
      return function;
  stream.fail(fmt::format("the element type {} is not supported; save it as float32", shown(type)));
}

} // namespace

bool is_array_file(const std::string& path) {
  const std::string magic = Stream(path).read_up_to(npy_magic.size());
  return magic == npy_magic || !idx_type(magic).empty();
}

void require_room(const std::string& path, std::int64_t rows, std::int64_t columns) {
  const double bytes = static_cast<double>(rows) * static_cast<double>(columns) * sizeof(float);
  if (bytes > static_cast<double>(physical_memory()))
    throw Error(fmt::format("{}: a rank's {} samples of {} features need {:.0f} GB; use more nodes",
                            path, rows, columns, bytes / 1e9));
}

// Gzip cannot be entered in the middle, so each rank unpacks, and drops, what precedes its rows.
template <class T>
HostMatrix<T> read_array(const Communicator& comm, const std::string& path) {
  Stream stream(path);
  const ArrayHeader header = read_header(stream);
  const auto read_values = converter_for<T>(stream, header.type);
  const std::int64_t element_bytes = header.type[1] - '0';
  std::int64_t bytes = element_bytes;
  for (const std::int64_t extent : header.shape)
    if (extent < 1 || __builtin_mul_overflow(bytes, extent, &bytes))
      stream.fail("the array is empty, or its shape is malformed");
  if (header.shape.empty() || (header.column_major && header.shape.size() > 2))
    stream.fail("expected an array with a row for each sample; save it in C order");

  const std::int64_t rows = header.shape[0];
  const std::int64_t columns = bytes / element_bytes / rows;
  const Range own = comm.share(rows);
  require_room(path, own.size(), columns);
  const auto values = allocate<HostMatrix<T>>("talus::io::array", own.size(), columns);
  const std::int64_t passes = header.column_major ? columns : 1;
  const std::int64_t width = columns / passes;
  for (std::int64_t pass = 0; pass < passes && own.size() > 0; ++pass) {
    stream.skip((pass == 0 ? own.begin : rows - own.size()) * width * element_bytes);
    read_values(stream, header, own.size() * width, values.data() + pass, passes);
  }
  if (own.size() > 0 && own.end == rows && !stream.read_up_to(1).empty())
    stream.fail("the file has more values than its header declares");

  const std::span all(values.data(), values.size());
  if (const auto bad = std::ranges::find_if_not(all, [](T x) { return std::isfinite(x); });
      bad != all.end())
    stream.fail(fmt::format("sample {} has a value that is not finite in single precision",
                            own.begin + (bad - all.begin()) / columns + 1));
  return values;
}

template HostMatrix<float> read_array(const Communicator&, const std::string&);
template HostMatrix<double> read_array(const Communicator&, const std::string&);

} // namespace talus::detail
