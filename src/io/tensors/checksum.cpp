#include "io/tensors/checksum.hpp"

#include "core/kokkos/host_threads.hpp"

#include <numeric>

namespace talus::io {

void Checksum::add(const TensorPart& part) {
  const std::int64_t size = part.info.element_bytes();
  std::vector<std::uint64_t> sums(host_threads());
  run_on_host("talus::io::checksum", host_threads(), [&](int thread) {
    const Range own = share(std::ssize(part.bytes) / size, thread, std::ssize(sums));
    sums[thread] = hash_elements({part.info, part.first + own.begin,
                                  part.bytes.subspan(own.begin * size, own.size() * size)});
  });
  sum_ = std::reduce(sums.begin(), sums.end(), sum_);
}

std::string Checksum::total(const Communicator& comm) const {
  const auto sums = comm.allgather(sum_);
  return checksum_text(std::reduce(sums.begin(), sums.end()));
}

std::string checksum_of(const Communicator& comm, const std::vector<TensorPart>& parts) {
  Checksum checksum;
  for (const TensorPart& part : parts)
    checksum.add(part);
  return checksum.total(comm);
}

} // namespace talus::io
