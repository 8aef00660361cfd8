#include "io/formats/npz.hpp"

#include "io/bytes/file.hpp"
#include "io/formats/array_format.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <zip.h>

#include <bit>
#include <cmath>

namespace talus::io {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

Archive open_archive(const std::string& path, const std::string& shown_name, int flags) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive)
    return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw Error(fmt::format("{}: cannot open it as an .npz file: {}", shown_name, cause));
}

class Member final : public ByteStream {
public:
  Member(const Archive& archive, const std::string& path, const std::string& name)
      : ByteStream(fmt::format("{}, array '{}'", path, name)),
        file_(zip_fopen(archive.get(), (name + ".npy").c_str(), 0), zip_fclose) {
    if (!file_)
      fail(fmt::format("{}; expected a CSR matrix with data, indices, indptr and shape",
                       zip_strerror(archive.get())));
  }

  std::string read_up_to(std::size_t count) override {
    std::string bytes(count, '\0');
    const zip_int64_t length = zip_fread(file_.get(), bytes.data(), count);
    if (length < 0)
      fail(fmt::format("the file is damaged: {}", zip_file_strerror(file_.get())));
    bytes.resize(length);
    return bytes;
  }

  /// Memory grows with what is really there, not with what the header claims.
  std::vector<double> read_vector() {
    constexpr std::int64_t chunk = 1 << 20;
    const ArrayHeader header = read_array_header(*this);
    if (header.shape.size() != 1 || header.shape[0] < 0)
      fail("expected one dimension");
    std::vector<double> values;
    while (std::ssize(values) < header.shape[0]) {
      const std::int64_t count = std::min(chunk, header.shape[0] - std::ssize(values));
      values.resize(values.size() + count);
      read_array_values(*this, header, count, &values[values.size() - count], 1);
    }
    if (!read_up_to(1).empty()) // the end is also where the archive's checksum is tested
      fail("there are more values than its header declares");
    return values;
  }

private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

/// SciPy's `save_npz` gives other formats the same arrays.
void require_csr(const Archive& archive, const std::string& path) {
  if (zip_name_locate(archive.get(), "format.npy", 0) < 0)
    return;
  std::string text = Member(archive, path, "format").read_up_to(1024);
  std::erase(text, '\0');
  if (!text.ends_with("csr"))
    throw Error(fmt::format("{}: the matrix is not in CSR format; save its tocsr()", path));
}

bool is_whole_below(double value, double bound) {
  return value >= 0 && value < bound && value == std::floor(value);
}

template <class T>
std::string to_npy(const char* type, std::span<const T> values) {
  static_assert(std::endian::native == std::endian::little);
  return npy_header(type, fmt::format("({},)", values.size()))
      .append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

} // namespace

RowList read_npz(const std::string& path) {
  open_input(path); // for its messages
  const Archive archive = open_archive(path, path, ZIP_RDONLY);
  require_csr(archive, path);
  const auto read = [&](const char* name) { return Member(archive, path, name).read_vector(); };
  const auto require = [&](bool holds, const char* rule) {
    if (!holds)
      throw Error(fmt::format("{}: the matrix is malformed: {}", path, rule));
  };
  const std::vector<double> shape = read("shape");
  const std::vector<double> offsets = read("indptr");
  const std::vector<double> indices = read("indices");
  const std::vector<double> values = read("data");
  require(shape.size() == 2 && is_whole_below(shape[1], most_features + 1.0),
          "its shape is out of range");
  require(!offsets.empty() && shape[0] + 1 == static_cast<double>(offsets.size()),
          "indptr needs an element for each row, and one more");
  const auto entries = static_cast<double>(values.size());
  require(
      offsets.front() == 0 && offsets.back() == entries && indices.size() == values.size() &&
          std::ranges::is_sorted(offsets) &&
          std::ranges::all_of(offsets, [&](double at) { return is_whole_below(at, entries + 1); }),
      "indptr must ascend from 0 to the length of indices and of data");

  RowList list;
  list.width = static_cast<std::int64_t>(shape[1]);
  std::size_t k = 0;
  for (const double end : std::span(offsets).subspan(1)) {
    for (; static_cast<double>(k) < end; ++k) {
      require(is_whole_below(indices[k], shape[1]), "an index is outside its shape");
      require(std::isfinite(values[k]), "a value is not finite");
      list.add_entry(static_cast<std::int64_t>(indices[k]), values[k]);
    }
    list.end_sparse_row();
  }
  return list;
}

void write_npz(const std::string& path, const std::string& shown_name, const SparseRows& rows) {
  const std::array<std::int64_t, 2> shape{static_cast<std::int64_t>(rows.offsets.size()) - 1,
                                          rows.columns};
  const std::array<std::pair<const char*, std::string>, 5> members{{
      {"data.npy", to_npy<double>("<f8", {rows.values.data(), rows.values.size()})},
      {"indices.npy", to_npy<std::int32_t>("<i4", {rows.indices.data(), rows.indices.size()})},
      {"indptr.npy", to_npy<std::int64_t>("<i8", {rows.offsets.data(), rows.offsets.size()})},
      {"shape.npy", to_npy<std::int64_t>("<i8", shape)},
      {"format.npy", npy_header("|S3", "()") + "csr"},
  }};
  Archive archive = open_archive(path, shown_name, ZIP_CREATE | ZIP_TRUNCATE);
  const auto require = [&](bool succeeded) {
    if (!succeeded)
      throw Error(fmt::format("{}: cannot write: {}", shown_name, zip_strerror(archive.get())));
  };
  for (const auto& [name, bytes] : members) {
    zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), name, source, 0);
    if (index < 0)
      zip_source_free(source);
    // With one date for all, equal matrices give equal files.
    constexpr zip_uint16_t first_day = 1 << 5 | 1;
    require(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
            zip_file_set_dostime(archive.get(), index, 0, first_day, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  std::ignore = archive.release(); // closing has freed it
  open_input(path, shown_name).flush();
}

} // namespace talus::io
