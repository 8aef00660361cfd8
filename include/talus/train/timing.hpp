#pragma once

namespace talus {

/// Wall time of one epoch on the slowest rank, and how the average worker spent it.
/// The three parts add up to `seconds`. Evaluation is left out.
struct Timing {
  double seconds = 0;
  double compute_seconds = 0;
  double comm_seconds = 0;
  double wait_seconds = 0;
};

} // namespace talus
