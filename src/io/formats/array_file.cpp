#include "core/kokkos/allocate.hpp"
#include "io/bytes/gzip_stream.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/features/encoding.hpp"
#include "io/formats/source.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace talus::io {

namespace {

bool is_array_file(const Source& source) {
  const Communicator& comm = source.comm();
  const std::string& path = source.path();
  std::int64_t array = 0;
  comm.on_root([&] {
    if (is_stream(path) || is_folder(path))
      return;
    GzipStream stream(path);
    array = starts_as_array(stream) ? 1 : 0;
  });
  if (comm.sum(array) == 0)
    return false;
  open_on_all_ranks(comm, path, path); // each will read its own rows
  return true;
}

/// This rank's even share of the rows, with all further dimensions flattened. Gzip cannot be
/// entered in the middle, so each rank unpacks, and drops, what precedes its rows.
template <class T>
HostMatrix<T> read_array(const Communicator& comm, const std::string& path,
                         const TableOptions& options) {
  GzipStream stream(path);
  ArrayHeader header = read_array_header(stream);
  if (options.contents == Contents::labels)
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
  const auto is_bad = [fills = options.missing == Missing::fill](T x) {
    return std::isinf(x) || (std::isnan(x) && !fills);
  };
  if (const auto bad = std::ranges::find_if(all, is_bad); bad != all.end())
    stream.fail(fmt::format("sample {} has a value that is not finite{}",
                            own.begin + (bad - all.begin()) / columns + 1,
                            std::is_same_v<T, float> ? " in single precision" : ""));
  return values;
}

Table read_array_table(const Source& source, const TableOptions& options) {
  Table table{.features = {},
              .source = source.path(),
              .format = "array",
              .layout = "IDX or .npy, a sample in each row",
              .may_have_gaps = true};
  source.comm().agree([&] {
    GzipStream stream(source.path());
    table.is_rounded = options.gives_floats() && read_array_header(stream).element_bytes() > 2;
    if (options.gives_floats())
      table.features = read_array<float>(source.comm(), source.path(), options);
    else
      table.features = read_array<double>(source.comm(), source.path(), options);
  });
  table.encoding = std::make_shared<const Encoding>(Encoding{table.columns()});
  return table;
}

} // namespace

const Format array_format{.description = "an IDX or NumPy array",
                          .recognises = is_array_file,
                          .read_ratings = nullptr,
                          .read_table = read_array_table};

} // namespace talus::io
