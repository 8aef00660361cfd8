#include "io/tensors/tensor_file.hpp"

#include "core/kokkos/profiling.hpp"
#include "io/bytes/shared_file.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace talus::io {
namespace {

using Json = nlohmann::json;

/// The length of the JSON header, then the header, padded so that the data is aligned.
std::string encode_header(const std::vector<TensorInfo>& tensors, const Metadata& metadata) {
  Json header{{"__metadata__", metadata}};
  std::int64_t offset = 0;
  for (const TensorInfo& tensor : tensors) {
    header[tensor.name] = {{"dtype", tensor.dtype},
                           {"shape", tensor.shape},
                           {"data_offsets", {offset, offset + tensor.bytes()}}};
    offset += tensor.bytes();
  }
  std::string text = header.dump();
  const std::int64_t length = round_up(std::ssize(text), header_length_bytes);
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), header_length_bytes) + text;
}

/// No two ranks have the same byte, so a sum joins them. Collective.
std::string join_extents(const Communicator& comm, const std::vector<FileExtent>& extents,
                         std::int64_t size) {
  std::string image;
  comm.agree([&] { image.resize(round_up(size, header_length_bytes)); });
  for (const auto& [offset, bytes] : extents)
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(image.data()) + offset);
  comm.sum_each(
      std::span(reinterpret_cast<std::int64_t*>(image.data()), image.size() / header_length_bytes));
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
    offset += part.info.bytes();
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

TensorFile::TensorFile(const Communicator& comm, const std::string& path, FileFormat format)
    : TensorFile(comm, open_on_all_ranks(comm, path, path), format) {}

TensorFile::TensorFile(const Communicator& comm, Descriptor file, FileFormat format)
    : TensorReader(std::move(file)) {
  const ProfilingRegion region("talus::io::check_tensors");
  Checksum checksum;
  comm.agree([&] {
    read_header(format);
    read_share(comm.rank(), comm.size(), [&](const TensorPart& part) { checksum.add(part); });
  });
  const std::string found = checksum.total(comm);
  comm.agree([&] { require_checksum(found); });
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

} // namespace talus::io
