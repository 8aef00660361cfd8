#pragma once

#include "comm/communicator.hpp"

#include <talus/train/timing.hpp>

#include <algorithm>
#include <array>

namespace talus::train {

/// Joins the ranks' times of an epoch. `compute` and `communicate` are summed over this rank's
/// `workers`. Collective.
inline Timing average_timing(const Communicator& comm, double seconds, double compute,
                             double communicate, int workers) {
  std::array<double, 3> sums{compute, communicate, static_cast<double>(workers)};
  comm.sum_each(sums);
  Timing timing{comm.max(seconds), sums[0] / sums[2], sums[1] / sums[2]};
  timing.wait_seconds =
      std::max(0.0, timing.seconds - timing.compute_seconds - timing.comm_seconds);
  return timing;
}

} // namespace talus::train
