#include "io/tensors/tensor.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/util/hash.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <numeric>

namespace talus::io {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

template <class Word>
std::uint64_t sum_hashes(const TensorPart& part) {
  const std::uint64_t key = hash_text(part.info.name) + part.first;
  const auto count = static_cast<std::int64_t>(part.bytes.size() / sizeof(Word));
  std::vector<std::uint64_t> sums(host_threads());
  run_on_host("talus::io::checksum", host_threads(), [&](int thread) {
    const Range own = share(count, thread, std::ssize(sums));
    std::uint64_t sum = 0;
    for (std::int64_t i = own.begin; i < own.end; ++i) {
      Word word = 0;
      std::memcpy(&word, &part.bytes[i * sizeof word], sizeof word);
      sum += mix(word + (key + i) * golden_ratio);
    }
    sums[thread] = sum;
  });
  return std::reduce(sums.begin(), sums.end());
}

} // namespace

std::int64_t TensorInfo::element_bytes() const {
  if (dtype == "F64" || dtype == "I64")
    return 8;
  if (dtype == "F32" || dtype == "I32" || dtype == "U32")
    return 4;
  return dtype == "U8" ? 1 : 0;
}

std::int64_t TensorInfo::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

void Checksum::add(const TensorPart& part) {
  if (part.info.element_bytes() == 8)
    sum_ += sum_hashes<std::uint64_t>(part);
  else if (part.info.element_bytes() == 4)
    sum_ += sum_hashes<std::uint32_t>(part);
  else
    sum_ += sum_hashes<std::uint8_t>(part);
}

std::string Checksum::total(const Communicator& comm) const {
  const auto sums = comm.allgather(sum_);
  return fmt::format("{:016x}", std::reduce(sums.begin(), sums.end()));
}

std::string checksum_of(const Communicator& comm, const std::vector<TensorPart>& parts) {
  Checksum checksum;
  for (const TensorPart& part : parts)
    checksum.add(part);
  return checksum.total(comm);
}

std::string header_checksum(std::vector<TensorInfo> tensors, const Metadata& metadata) {
  std::ranges::sort(tensors, {}, &TensorInfo::name);
  std::string text;
  for (const TensorInfo& tensor : tensors)
    text += fmt::format("{} {} {}\n", tensor.name, tensor.dtype, fmt::join(tensor.shape, "x"));
  for (const auto& [key, value] : metadata)
    if (key != "header_checksum")
      text += fmt::format("{}={}\n", key, value);
  return fmt::format("{:016x}", hash_text(text));
}

} // namespace talus::io
