#pragma once

#include "logreg/model_data.hpp"
#include "logreg/standardization.hpp"
#include "optim/descent.hpp"

// What a trainer works out before it starts.
namespace talus::logreg {

struct Setup {
  Options options; ///< with their defaults filled in
  Schema schema;
  /// Both have coded labels, and any weights have a mean of 1.
  Dataset train;
  std::optional<Dataset> validation = std::nullopt;
  Standardization standardization = {};
  FeatureSizes sizes = {};        ///< as the optimiser sees them
  std::vector<double> start = {}; ///< the model's point; empty for zeros
  std::vector<std::string> notes = {};
};

/// `start` may be null. Collective.
Setup make_setup(const Context& context, Dataset train, const Options& options,
                 const std::optional<Dataset>& test, const ModelData* start);

/// What decides the result, for a model's metadata.
io::Metadata describe(const Options& options);

optim::L1Penalty l1_penalty(const Options& options, const Schema& schema);

/// On rank 0.
std::unique_ptr<optim::Descent> make_descent(const ExecutionSpace& space, const Setup& setup);

} // namespace talus::logreg
