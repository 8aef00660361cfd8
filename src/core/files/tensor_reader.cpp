#include "core/files/tensor_reader.hpp"

#include "core/files/shown.hpp"
#include "core/util/range.hpp"

#include <talus/core/error.hpp>
#include <talus/core/option_table.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace talus::io {
namespace {

using Json = nlohmann::json;

/// Throws for any other kind of number, where `get` would cast one of any size.
std::int64_t count_in(const Json& value) {
  return static_cast<std::int64_t>(value.get_ref<const Json::number_unsigned_t&>());
}

constexpr std::int64_t longest_header = std::int64_t{1} << 24;

// A fuzzer could never guess a checksum, so it would not reach what lies behind them.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool verifies_checksums = false;
#else
constexpr bool verifies_checksums = true;
#endif

/// Whether a tensor of this shape can be as small as `limit` bytes. Safe from overflow.
bool fits(const TensorInfo& info, std::int64_t limit) {
  std::int64_t bytes = info.element_bytes();
  for (const std::int64_t extent : info.shape)
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes))
      return false;
  return info.element_bytes() > 0 && bytes <= limit;
}

} // namespace

std::string format_named_in(const Descriptor& file) {
  constexpr std::string_view key = R"("talus_format":")";
  const std::string head = file.head(1 << 16);
  const std::size_t at = head.find(key);
  if (at == std::string::npos ||
      head[header_length_bytes - 1] != 0) // text might hold the same words
    return {};
  return head.substr(at + key.size(), head.find('"', at + key.size()) - at - key.size());
}

TensorReader::TensorReader(Descriptor file, FileFormat format) : file_(std::move(file)) {
  read_header(format);
  std::uint64_t sum = 0;
  read_share(0, 1, [&](const TensorPart& part) { sum += hash_elements(part); });
  require_checksum(checksum_text(sum));
}

void TensorReader::require_checksum(const std::string& found) {
  if (verifies_checksums && found != metadata_["checksum"])
    fail_as_damaged("its contents do not match its checksum");
}

void TensorReader::read_header(FileFormat format) try {
  const auto refuse = [&] {
    const std::string& other = metadata_["talus_format"];
    throw Error(fmt::format("{}: this is not a Talus {} file{}", file_.name(), format.name,
                            other.empty() ? "" : ", but one of " + shown(other)));
  };
  const std::int64_t size = file_.size();
  std::int64_t length = 0;
  if (size >= header_length_bytes)
    file_.read_at(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length <= 0 || length > longest_header)
    refuse();
  const std::int64_t data_start = header_length_bytes + length;
  if (data_start > size)
    fail_as_damaged("it is truncated");
  std::string text(length, ' ');
  file_.read_at(header_length_bytes, std::as_writable_bytes(std::span(text)));

  Json header = Json::parse(text);
  metadata_ = header.value("__metadata__", Metadata{});
  header.erase("__metadata__");
  if (metadata_["talus_format"] != format.name)
    refuse();
  if (parse_option<std::int64_t>(metadata_["format_version"]).value_or(0) > format.version)
    throw Error(fmt::format("{}: the file has format version {}, but this Talus reads up to {}; "
                            "use a newer one",
                            file_.name(), metadata_["format_version"], format.version));

  std::vector<TensorInfo> listed;
  std::int64_t end = data_start;
  for (const auto& item : header.items()) {
    const Json& entry = item.value();
    TensorInfo info{item.key(), entry.at("dtype"), {}};
    std::ranges::transform(entry.at("shape").get_ref<const Json::array_t&>(),
                           std::back_inserter(info.shape), count_in);
    const std::int64_t begin = count_in(entry.at("data_offsets").at(0));
    if (begin < 0 || !fits(info, size - data_start - begin))
      fail_as_damaged("it is truncated");
    if (entry.at("data_offsets").at(1) != begin + info.bytes())
      fail_as_damaged("its header is malformed");
    tensors_[info.name] = {info, data_start + begin};
    listed.push_back(info);
    end += info.bytes();
  }
  if (verifies_checksums && header_checksum(listed, metadata_) != metadata_["header_checksum"])
    fail_as_damaged("its header does not match its checksum");
  if (end != size)
    fail_as_damaged("its size does not match its header");
} catch (const Json::exception&) {
  fail_as_damaged("its header is malformed");
}

void TensorReader::read_share(int own, int shares,
                              const std::function<void(const TensorPart&)>& visit) const {
  constexpr std::int64_t chunk_elements = std::int64_t{1} << 19;
  std::vector<std::byte> chunk;
  for (const auto& [name, tensor] : tensors_) {
    const auto [begin, end] = share(tensor.info.elements(), own, shares);
    for (std::int64_t first = begin; first < end; first += chunk_elements) {
      chunk.resize(std::min(chunk_elements, end - first) * tensor.info.element_bytes());
      read_bytes(tensor.info, first, chunk);
      visit({tensor.info, first, chunk});
    }
  }
}

const TensorInfo& TensorReader::info(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end())
    fail_as_damaged(fmt::format("it has no tensor '{}'", name));
  return found->second.info;
}

std::vector<TensorInfo> TensorReader::infos() const {
  std::vector<TensorInfo> all;
  all.reserve(tensors_.size());
  for (const auto& [name, tensor] : tensors_)
    all.push_back(tensor.info);
  return all;
}

void TensorReader::read_bytes(const TensorInfo& expected, std::int64_t first,
                              std::span<std::byte> bytes) const {
  const TensorInfo& found = info(expected.name);
  const std::int64_t skipped = first * found.element_bytes();
  if (found.dtype != expected.dtype || found.shape != expected.shape || first < 0 ||
      skipped + std::ssize(bytes) > found.bytes())
    fail_as_damaged(fmt::format("its tensor '{}' has the wrong type or shape", found.name));
  file_.read_at(tensors_.at(found.name).offset + skipped, bytes);
}

void TensorReader::fail_as_damaged(std::string_view cause) const {
  throw Error(fmt::format("{}: the file is damaged: {}", file_.name(), cause));
}

} // namespace talus::io
