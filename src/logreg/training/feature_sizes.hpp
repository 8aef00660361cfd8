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

/// How the most frequent columns vary together. Each is its `origin` plus a rest.
struct FrequentColumns {
  std::vector<std::size_t> columns = {};
  std::vector<double> origins = {};
  /// The mean products of the rests and of a last column of ones, as a square matrix.
  std::vector<double> products = {};
  double sampled_rows = 0; ///< 0 if those are of all rows
};

/// The sizes of the features over all ranks. The intercept counts as a last column of ones.
struct FeatureSizes {
  std::int64_t rows = 0;
  std::vector<double> squares;       ///< summed, for each column
  std::vector<double> nonzeros;      ///< counted, for each column
  std::vector<OffsetColumn> offsets; ///< ascending, without the intercept
  FrequentColumns frequent = {};
};

/// Throws unless the features are finite, and so many `blocks` of weights fit in memory.
/// Collective.
FeatureSizes measure_features(const Communicator& comm, const Dataset& data, int blocks);

/// From an even sample of the rows, which does not depend on the ranks. Collective.
FrequentColumns measure_frequent(const Communicator& comm, const Dataset& data,
                                 const FeatureSizes& sizes);

} // namespace talus::logreg
