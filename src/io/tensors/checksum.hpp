#pragma once

#include "comm/communicator.hpp"
#include "core/files/tensor.hpp"

namespace talus::io {

/// `hash_elements` of many parts, on threads and ranks.
class Checksum {
public:
  void add(const TensorPart& part);
  /// Over all ranks. Collective.
  std::string total(const Communicator& comm) const;

private:
  std::uint64_t sum_ = 0;
};

/// Collective.
std::string checksum_of(const Communicator& comm, const std::vector<TensorPart>& parts);

} // namespace talus::io
