#pragma once

#include "comm/communicator.hpp"
#include "io/formats/entry_list.hpp"

namespace talus::data {

struct ValueStatistics {
  std::int64_t count = 0;
  double sum = 0;
  double mean = 0;
  double deviation = 0; ///< the population's standard deviation
  double minimum = 0;
  double maximum = 0;
};

/// Describes the finite values of all ranks. The sums are taken in fixed point, so every bit of
/// the result is independent of the order of the entries and of how they are spread. Collective.
ValueStatistics describe_values(const Communicator& comm, const io::EntryList& entries);

} // namespace talus::data
