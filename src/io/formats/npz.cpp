#include "io/formats/npz.hpp"

#include "io/bytes/file.hpp"
#include "io/formats/array_format.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <zip.h>

#include <bit>
#include <cmath>
#include <functional>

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

  /// The elements that `choose` picks, given their number. Memory grows with what is really there,
  /// not with what the header claims.
  std::vector<double> read_vector(const std::function<Range(std::int64_t)>& choose = {}) {
    constexpr std::int64_t chunk = 1 << 20;
    const ArrayHeader header = read_array_header(*this);
    if (header.shape.size() != 1 || header.shape[0] < 0)
      fail("expected one dimension");
    const Range wanted = choose ? choose(header.shape[0]) : Range{0, header.shape[0]};
    for (std::int64_t skipped = 0; skipped < wanted.begin; skipped += chunk)
      read(std::min(chunk, wanted.begin - skipped) * header.element_bytes());
    std::vector<double> values;
    while (std::ssize(values) < wanted.size()) {
      const std::int64_t count = std::min(chunk, wanted.size() - std::ssize(values));
      values.resize(values.size() + count);
      read_array_values(*this, header, count, &values[values.size() - count], 1);
    }
    // The end is also where the archive's checksum is tested.
    if (wanted.end == header.shape[0] && !read_up_to(1).empty())
      fail("there are more values than its header declares");
    return values;
  }

private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

bool has_member(const Archive& archive, const char* name) {
  return zip_name_locate(archive.get(), name, 0) >= 0;
}

/// As in "csr". SciPy's `save_npz` gives several formats the same arrays.
std::string sparse_format(const Archive& archive, const std::string& path) {
  if (!has_member(archive, "format.npy"))
    return "csr";
  std::string text = Member(archive, path, "format").read_up_to(1024);
  std::erase(text, '\0');
  return text.substr(text.size() - std::min<std::size_t>(3, text.size()));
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

SparseEntries read_npz_entries(const std::string& path, int part, int parts) {
  open_input(path); // for its messages
  const Archive archive = open_archive(path, path, ZIP_RDONLY);
  SparseEntries matrix{sparse_format(archive, path)};
  if (matrix.format != "csr" && matrix.format != "csc" && matrix.format != "coo")
    throw Error(
        fmt::format("{}: the matrix is not in CSR, CSC or COO format; save its tocsr()", path));
  const auto require = [&](bool holds, const char* rule) {
    if (!holds)
      throw Error(fmt::format("{}: the matrix is malformed: {}", path, rule));
  };
  std::int64_t total = -1;
  const auto read_share = [&](const char* name) {
    return Member(archive, path, name).read_vector([&](std::int64_t length) {
      require(total < 0 || total == length, "its indices and its data differ in length");
      return share(total = length, part, parts);
    });
  };
  const std::vector<double> shape = Member(archive, path, "shape").read_vector();
  require(shape.size() == 2 && is_whole_below(shape[0], most_indices + 1.0) &&
              is_whole_below(shape[1], most_indices + 1.0),
          "its shape is out of range");
  const std::vector<double> values = read_share("data");
  std::vector<double> rows = matrix.format == "coo" ? read_share("row") : std::vector<double>();
  std::vector<double> columns = read_share(matrix.format == "coo" ? "col" : "indices");
  if (matrix.format != "coo") {
    const std::vector<double> offsets = Member(archive, path, "indptr").read_vector();
    require(shape[matrix.format == "csr" ? 0 : 1] + 1 == static_cast<double>(offsets.size()),
            "indptr needs an element for each row, and one more");
    const auto entries = static_cast<double>(total);
    require(offsets.front() == 0 && offsets.back() == entries && std::ranges::is_sorted(offsets) &&
                std::ranges::all_of(offsets,
                                    [&](double at) { return is_whole_below(at, entries + 1); }),
            "indptr must ascend from 0 to the length of indices and of data");
    const Range own = share(total, part, parts);
    for (std::int64_t k = own.begin, row = 0; k < own.end; ++k) {
      while (offsets[row + 1] <= static_cast<double>(k))
        ++row;
      rows.push_back(static_cast<double>(row));
    }
    if (matrix.format == "csc")
      rows.swap(columns);
  }
  matrix.rows = static_cast<std::int64_t>(shape[0]);
  matrix.columns = static_cast<std::int64_t>(shape[1]);
  for (std::size_t k = 0; k < values.size(); ++k) {
    require(is_whole_below(rows[k], shape[0]) && is_whole_below(columns[k], shape[1]),
            "an index is outside its shape");
    require(!std::isinf(values[k]), "a value is not finite");
    matrix.entries.push_back(
        {static_cast<Index>(rows[k]), static_cast<Index>(columns[k]), values[k]});
  }
  return matrix;
}

RowList read_npz(const std::string& path) {
  const SparseEntries matrix = read_npz_entries(path, 0, 1);
  if (matrix.format != "csr")
    throw Error(fmt::format("{}: the matrix is not in CSR format; save its tocsr()", path));
  if (matrix.columns > most_features)
    throw Error(fmt::format("{}: the matrix is malformed: its shape is out of range", path));
  RowList list;
  list.width = matrix.columns;
  matrix.entries.for_each([&](const Entry& entry) {
    if (std::isnan(entry.value))
      throw Error(fmt::format("{}: the matrix is malformed: a value is not finite", path));
    while (list.rows < entry.row)
      list.end_sparse_row();
    list.add_entry(entry.column, entry.value);
  });
  while (list.rows < matrix.rows)
    list.end_sparse_row();
  return list;
}

ZipContents zip_contents(const std::string& path) {
  const Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  const char* first = archive ? zip_get_name(archive.get(), 0, 0) : nullptr;
  if (first == nullptr || !std::string_view(first).ends_with(".npy"))
    return ZipContents::other;
  return has_member(archive, "shape.npy") && has_member(archive, "data.npy")
             ? ZipContents::sparse_matrix
             : ZipContents::arrays;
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
