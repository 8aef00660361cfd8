#include "io/tensors/tensor_file.hpp"

#include "core/kokkos/profiling.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace talus::io {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t length_bytes = sizeof(std::int64_t);
constexpr std::int64_t longest_header = std::int64_t{1} << 24;

// A fuzzer could never guess a checksum, so it would not reach what lies behind them.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool verifies_checksums = false;
#else
constexpr bool verifies_checksums = true;
#endif

std::int64_t bytes_of(const TensorInfo& info) {
  return info.elements() * info.element_bytes();
}

/// The length of the JSON header, then the header, padded so that the data is aligned.
std::string encode_header(const std::vector<TensorInfo>& tensors, const Metadata& metadata) {
  Json header{{"__metadata__", metadata}};
  std::int64_t offset = 0;
  for (const TensorInfo& tensor : tensors) {
    header[tensor.name] = {{"dtype", tensor.dtype},
                           {"shape", tensor.shape},
                           {"data_offsets", {offset, offset + bytes_of(tensor)}}};
    offset += bytes_of(tensor);
  }
  std::string text = header.dump();
  const std::int64_t length = round_up(std::ssize(text), length_bytes);
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + text;
}

/// Whether a tensor of this shape can be as small as `limit` bytes. Safe from overflow.
bool fits(const TensorInfo& info, std::int64_t limit) {
  std::int64_t bytes = info.element_bytes();
  for (const std::int64_t extent : info.shape)
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes))
      return false;
  return info.element_bytes() > 0 && bytes <= limit;
}

/// No two ranks have the same byte, so a sum joins them. Collective.
std::string join_extents(const Communicator& comm, const std::vector<FileExtent>& extents,
                         std::int64_t size) {
  std::string image;
  comm.agree([&] { image.resize(round_up(size, length_bytes)); });
  for (const auto& [offset, bytes] : extents)
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(image.data()) + offset);
  comm.sum_each(
      std::span(reinterpret_cast<std::int64_t*>(image.data()), image.size() / length_bytes));
  image.resize(size);
  return image;
}

} // namespace

void write_tensor_file(const Communicator& comm, const TensorTarget& target, FileFormat format,
                       std::vector<TensorPart> parts, Metadata metadata, ReadBack read_back) {
  const ProfilingRegion region("talus::io::write_tensors");
  std::ranges::stable_sort(parts, std::greater(), // widest first keeps every tensor aligned
                           [](const TensorPart& part) { return part.info.element_bytes(); });
  std::vector<TensorInfo> tensors(parts.size());
  std::ranges::transform(parts, tensors.begin(), &TensorPart::info);
  metadata["talus_format"] = format.name;
  metadata["format_version"] = std::to_string(format.version);
  metadata["checksum"] = checksum_of(comm, parts);
  metadata["header_checksum"] = header_checksum(tensors, metadata);
  const std::string header = encode_header(tensors, metadata);

  std::vector<FileExtent> extents;
  if (comm.is_root())
    extents.push_back({0, std::as_bytes(std::span(header))});
  std::int64_t offset = std::ssize(header);
  for (const TensorPart& part : parts) {
    extents.push_back({offset + part.first * part.info.element_bytes(), part.bytes});
    offset += bytes_of(part.info);
  }
  if (std::string* const* image = std::get_if<std::string*>(&target)) {
    **image = join_extents(comm, extents, offset);
    return;
  }
  const auto& destination = std::get<Destination>(target);
  SharedOutput output(comm, destination);
  output.write(extents);
  if (read_back == ReadBack::yes) {
    Descriptor written = output.read_back();
    try {
      const TensorFile checked(comm, std::move(written), format);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: cannot write: the new file does not read back as it was "
                              "written, so any earlier one is kept ({})",
                              destination.path, error.what()));
    }
  }
  output.commit();
}

std::string format_named_in(const Descriptor& file) {
  constexpr std::string_view key = R"("talus_format":")";
  const std::string head = file.head(1 << 16);
  const std::size_t at = head.find(key);
  if (at == std::string::npos || head[length_bytes - 1] != 0) // text might hold the same words
    return {};
  return head.substr(at + key.size(), head.find('"', at + key.size()) - at - key.size());
}

TensorFile::TensorFile(const Communicator& comm, const std::string& path, FileFormat format)
    : TensorFile(comm, open_on_all_ranks(comm, path, path), format) {}

TensorFile::TensorFile(const Communicator& comm, Descriptor file, FileFormat format)
    : file_(std::move(file)) {
  Checksum checksum;
  comm.agree([&] {
    read_header(format);
    checksum = checksum_of_share(comm);
  });
  const std::string found = checksum.total(comm);
  comm.agree([&] {
    if (verifies_checksums && found != metadata_["checksum"])
      fail_as_damaged("its contents do not match its checksum");
  });
}

TensorFile TensorFile::of_bytes(const Communicator& comm, std::string_view bytes,
                                FileFormat format) {
  Descriptor file;
  comm.agree([&] { file = Descriptor::in_memory(bytes); });
  return {comm, std::move(file), format};
}

Metadata TensorFile::metadata_of(const Communicator& comm, const std::string& path,
                                 FileFormat format) {
  TensorFile file(open_on_all_ranks(comm, path, path));
  comm.agree([&] { file.read_header(format); });
  return file.metadata();
}

void TensorFile::read_header(FileFormat format) try {
  const auto refuse = [&] {
    const std::string& other = metadata_["talus_format"];
    throw Error(fmt::format("{}: this is not a Talus {} file{}", file_.name(), format.name,
                            other.empty() ? "" : ", but one of " + shown(other)));
  };
  const std::int64_t size = file_.size();
  std::int64_t length = 0;
  if (size >= length_bytes)
    file_.read_at(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length <= 0 || length > longest_header)
    refuse();
  const std::int64_t data_start = length_bytes + length;
  if (data_start > size)
    fail_as_damaged("it is truncated");
  std::string text(length, ' ');
  file_.read_at(length_bytes, std::as_writable_bytes(std::span(text)));

  Json header = Json::parse(text);
  metadata_ = header.value("__metadata__", Metadata{});
  header.erase("__metadata__");
  if (metadata_["talus_format"] != format.name)
    refuse();
  if (to_integer(metadata_["format_version"]).value_or(0) > format.version)
    throw Error(fmt::format("{}: the file has format version {}, but this Talus reads up to {}; "
                            "use a newer one",
                            file_.name(), metadata_["format_version"], format.version));

  std::vector<TensorInfo> listed;
  std::int64_t end = data_start;
  for (const auto& item : header.items()) {
    const Json& entry = item.value();
    const TensorInfo info{item.key(), entry.at("dtype"), entry.at("shape")};
    const auto begin = entry.at("data_offsets").at(0).get<std::int64_t>();
    if (begin < 0 || !fits(info, size - data_start - begin))
      fail_as_damaged("it is truncated");
    if (entry.at("data_offsets").at(1) != begin + bytes_of(info))
      fail_as_damaged("its header is malformed");
    tensors_[info.name] = {info, data_start + begin};
    listed.push_back(info);
    end += bytes_of(info);
  }
  if (verifies_checksums && header_checksum(listed, metadata_) != metadata_["header_checksum"])
    fail_as_damaged("its header does not match its checksum");
  if (end != size)
    fail_as_damaged("its size does not match its header");
} catch (const Json::exception&) {
  fail_as_damaged("its header is malformed");
}

Checksum TensorFile::checksum_of_share(const Communicator& comm) const {
  const ProfilingRegion region("talus::io::check_tensors");
  constexpr std::int64_t chunk_elements = std::int64_t{1} << 19;
  Checksum checksum;
  std::vector<std::byte> chunk;
  for (const auto& [name, tensor] : tensors_) {
    const Range own = comm.share(tensor.info.elements());
    for (std::int64_t first = own.begin; first < own.end; first += chunk_elements) {
      chunk.resize(std::min(chunk_elements, own.end - first) * tensor.info.element_bytes());
      read_bytes(tensor.info, first, chunk);
      checksum.add({tensor.info, first, chunk});
    }
  }
  return checksum;
}

const TensorInfo& TensorFile::info(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end())
    fail_as_damaged(fmt::format("it has no tensor '{}'", name));
  return found->second.info;
}

std::vector<TensorInfo> TensorFile::infos() const {
  std::vector<TensorInfo> all;
  all.reserve(tensors_.size());
  for (const auto& [name, tensor] : tensors_)
    all.push_back(tensor.info);
  return all;
}

void TensorFile::read_bytes(const TensorInfo& expected, std::int64_t first,
                            std::span<std::byte> bytes) const {
  const TensorInfo& found = info(expected.name);
  const std::int64_t skipped = first * found.element_bytes();
  if (found.dtype != expected.dtype || found.shape != expected.shape || first < 0 ||
      skipped + std::ssize(bytes) > bytes_of(found))
    fail_as_damaged(fmt::format("its tensor '{}' has the wrong type or shape", found.name));
  file_.read_at(tensors_.at(found.name).offset + skipped, bytes);
}

void TensorFile::fail_as_damaged(std::string_view cause) const {
  throw Error(fmt::format("{}: the file is damaged: {}", file_.name(), cause));
}

} // namespace talus::io
