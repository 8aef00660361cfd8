#pragma once

#include "io/tensors/tensor.hpp"
#include "logreg/feature_sizes.hpp"
#include "optim/descent.hpp"

#include <talus/io/dataset.hpp>
#include <talus/logreg/options.hpp>

// What a trainer works out before it starts.
namespace talus::logreg {

/// Throws an OptionError. Collective.
void require_valid(const Communicator& comm, const Options& options);

/// Fills in the defaults of the optimiser.
Options completed(Options options, const FeatureSizes& sizes);

/// What decides the result, for a model's metadata.
io::Metadata describe(const Options& options);

std::unique_ptr<optim::Descent> make_descent(const ExecutionSpace& space, const Options& options,
                                             const FeatureSizes& sizes);

} // namespace talus::logreg
