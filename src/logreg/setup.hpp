#pragma once

#include "io/tensors/tensor.hpp"
#include "optim/descent.hpp"

#include <talus/io/dataset.hpp>
#include <talus/logreg/options.hpp>

// What a trainer works out before it starts.
namespace talus::logreg {

/// The sizes of the features over all ranks. The intercept counts as a last column of ones.
struct FeatureSizes {
  std::int64_t rows = 0;
  std::vector<double> squares;  ///< summed, for each column
  std::vector<double> nonzeros; ///< counted, for each column
};

/// Throws an OptionError. Collective.
void require_valid(const Communicator& comm, const Options& options);

/// Throws unless the features are finite, and a model of them fits in memory. Collective.
FeatureSizes measure_features(const Communicator& comm, const Dataset& data);

/// Fills in the defaults of the optimiser.
Options completed(Options options, const FeatureSizes& sizes);

/// What decides the result, for a model's metadata.
io::Metadata describe(const Options& options);

std::unique_ptr<optim::Descent> make_descent(const ExecutionSpace& space, const Options& options,
                                             const FeatureSizes& sizes);

} // namespace talus::logreg
