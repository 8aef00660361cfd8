#pragma once

#include "comm/communicator.hpp"
#include "mlp/model_data.hpp"

// The values that the features took in training.
namespace talus::mlp {

/// Of a `place` among the exact features. A value that the user has changed among the features
/// counts as it is there.
inline double exact_value(const Samples& samples, std::size_t row, std::size_t place) {
  const double exact = samples.exact.values(row, place);
  const float rounded = samples.features(row, samples.exact.features[place]);
  return static_cast<float>(exact) == rounded ? exact : rounded;
}

/// They are exact for the features that need an origin, or that have one in `scaling`. Collective.
network::Ranges ranges_of(const Communicator& comm, const Samples& samples,
                          const ColumnScaling& scaling = {});

/// Widens the schema's ranges to include `more`. Those without an origin are of floats, as the
/// network sees them. Features that `more` lacks are zeros.
void widen_ranges(Schema& schema, const network::Ranges& more);

} // namespace talus::mlp
