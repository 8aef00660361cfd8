#pragma once

#include "logreg/model_data.hpp"
#include "logreg/training/standardization.hpp"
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
  /// `options` without the default step, and without a default lambda of weighted rows, whose last
  /// bits depend on the ranks.
  Options identifying = {};
  std::string chosen = {}; ///< the names of the options that have followed from the data
  double trivial_loss = 0; ///< on the training rows, of a model that has only intercepts
};

/// `start` may be null. Collective.
Setup make_setup(const Context& context, Dataset train, const Options& given,
                 const std::optional<Dataset>& test, const ModelData* start);

optim::L1Penalty l1_penalty(const Options& options, const Schema& schema);

/// On rank 0.
std::unique_ptr<optim::Descent> make_descent(const ExecutionSpace& space, const Setup& setup);

} // namespace talus::logreg
