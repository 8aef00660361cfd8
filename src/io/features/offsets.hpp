#pragma once

#include "io/features/encoding.hpp"
#include "io/features/table.hpp"

// Features that lie so far from 0 that a float keeps few digits of their spread.
namespace talus::io {

/// Whether floats tell fewer than about 8,000 values in this range apart.
inline bool is_offset_range(double low, double high) {
  return 1024 * (high - low) < std::abs(low);
}

/// Among floats, they include the constant ones, whose spread rounding may have erased. Collective.
std::vector<std::int64_t> offset_features(const Communicator& comm, const Features& features);

/// Copies the `chosen` features.
ExactFeatures exact_features(const Features& features, std::vector<std::int64_t> chosen);

/// Sets the `fills` of these features to their mean outside the `gaps`. Collective.
void measure_exact_fills(const Communicator& comm, const ExactFeatures& exact,
                         const std::vector<Origin::Gap>& gaps, Encoding& fills);
/// As `refill` does for the rounded features.
void refill_exact(const ExactFeatures& exact, const std::vector<Origin::Gap>& gaps,
                  const Encoding* fills);

} // namespace talus::io
