#include "io/formats/npz.hpp"

#include "core/files/file.hpp"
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

  std::int64_t length() {
    if (header_.type.empty())
      header_ = read_array_header(*this);
    if (header_.shape.size() != 1 || header_.shape[0] < 0)
      fail("expected one dimension");
    return header_.shape[0];
  }

  /// The element `at`, which may not lie before an earlier one. Memory stays bounded, whatever the
  /// header claims.
  double operator[](std::int64_t at) {
    while (at >= held_.end) {
      held_ = {held_.end, std::min(length(), held_.end + (1 << 16))};
      if (held_.size() == 0)
        fail("there are too few values");
      values_.resize(held_.size());
      read_array_values(*this, header_, held_.size(), values_.data(), 1);
      // The end is also where the archive's checksum is tested.
      if (held_.end == length() && !read_up_to(1).empty())
        fail("there are more values than its header declares");
    }
    return values_[at - held_.begin];
  }

private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  ArrayHeader header_;
  Range held_;
  std::vector<double> values_;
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

SparseMatrix read_npz(const std::string& path, int part, int parts) {
  open_input(path); // for its messages
  const Archive archive = open_archive(path, path, ZIP_RDONLY);
  const std::string format = sparse_format(archive, path);
  if (format != "csr" && format != "csc" && format != "coo")
    throw Error(path + ": the matrix is not in CSR, CSC or COO format; save its tocsr()");
  const auto require = [&](bool holds, const char* rule) {
    if (!holds)
      throw Error(fmt::format("{}: the matrix is malformed: {}", path, rule));
  };
  Member shape(archive, path, "shape");
  require(shape.length() == 2 && is_whole_below(shape[0], most_indices + 1.0) &&
              is_whole_below(shape[1], most_indices + 1.0),
          "its shape is out of range");
  SparseMatrix matrix{"scipy", fmt::format("SciPy's {} matrix, with ids from 0", format),
                      static_cast<std::int64_t>(shape[0]), static_cast<std::int64_t>(shape[1])};

  const bool is_compressed = format != "coo";
  const int side = format == "csc" ? 1 : 0;
  Member values(archive, path, "data");
  Member majors(archive, path, is_compressed ? "indptr" : "row");
  Member minors(archive, path, is_compressed ? "indices" : "col");
  const std::int64_t total = values.length();
  require(minors.length() == total && (is_compressed || majors.length() == total),
          "its indices and its data differ in length");
  constexpr const char* rule =
      "indptr must ascend from 0 to the length of data, with an element for each row and one more";
  require(!is_compressed ||
              (static_cast<double>(majors.length()) == shape[side] + 1 && majors[0] == 0),
          rule);
  std::int64_t major = -1;
  double end = 0; // of its entries
  const auto advance = [&] {
    const double next = major + 2 < majors.length() ? majors[++major + 1] : NAN;
    require(next >= std::exchange(end, next) &&
                is_whole_below(next, static_cast<double>(total) + 1),
            rule);
  };
  const Range own = share(total, part, parts);
  for (std::int64_t k = own.begin; k < own.end; ++k) {
    while (is_compressed && end <= static_cast<double>(k))
      advance();
    const std::array place{is_compressed ? static_cast<double>(major) : majors[k], minors[k]};
    require(is_whole_below(place[side], shape[0]) && is_whole_below(place[1 - side], shape[1]),
            "an index is outside its shape");
    require(!std::isinf(values[k]), "a value is not finite");
    matrix.entries.push_back(
        {static_cast<Index>(place[side]), static_cast<Index>(place[1 - side]), values[k]});
  }
  while (is_compressed && major + 2 < majors.length())
    advance();
  return matrix;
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
