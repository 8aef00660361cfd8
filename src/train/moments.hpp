#pragma once

#include "data/samples/features.hpp"

namespace talus::train {

struct Moments {
  std::vector<double> means;
  std::vector<double> variances;
};

/// The precision in which a mean will be subtracted.
enum class Rounding : std::uint8_t { none, to_float };

/// Of each column over all ranks. `weights` has one of mean 1 for each row, or is empty.
/// Collective.
Moments moments_of(const Communicator& comm, const data::Features& columns, Rounding rounding,
                   std::span<const double> weights = {});

/// Which values a column takes. Those that sparse rows leave out count as zeros.
struct Support {
  double low = 0;
  double high = 0;
  double nonzero_share = 0;  ///< of the rows
  bool is_indicator = false; ///< whether it takes just two values
};

/// The arguments are those of `moments_of`. Collective.
std::vector<Support> supports_of(const Communicator& comm, const data::Features& columns,
                                 std::span<const double> weights = {});

} // namespace talus::train
