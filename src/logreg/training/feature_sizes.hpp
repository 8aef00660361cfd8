#pragma once

#include "comm/communicator.hpp"

#include <talus/io/dataset.hpp>

namespace talus::logreg {

/// A column whose mean is many times its deviation, as that of Unix times is.
struct OffsetColumn {
  std::size_t column = 0;
  double mean = 0;
  double variance = 0;
};

/// The sizes of the features over all ranks. The intercept counts as a last column of ones.
struct FeatureSizes {
  std::int64_t rows = 0;
  std::vector<double> squares;       ///< summed, for each column
  std::vector<double> nonzeros;      ///< counted, for each column
  std::vector<OffsetColumn> offsets; ///< ascending, without the intercept
};

/// Throws unless the features are finite, and so many `blocks` of weights fit in memory.
/// Collective.
FeatureSizes measure_features(const Communicator& comm, const Dataset& data, int blocks);

} // namespace talus::logreg
