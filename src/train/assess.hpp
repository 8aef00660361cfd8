#pragma once

#include "comm/communicator.hpp"

#include <talus/train/assessment.hpp>

// Each of these takes the true and the predicted values of this rank's rows, row after row, and a
// name for each class or column. All are collective.
namespace talus::train {

/// A row has one class number.
Assessment assess_classes(const Communicator& comm, const std::vector<std::string>& names,
                          std::span<const int> truth, std::span<const int> predicted);

/// A row has a 0 or a 1 for each name.
Assessment assess_labels(const Communicator& comm, const std::vector<std::string>& names,
                         std::span<const int> truth, std::span<const int> predicted);

/// A row has a quantity for each name.
Assessment assess_quantities(const Communicator& comm, const std::vector<std::string>& names,
                             std::span<const double> truth, std::span<const double> predicted);

/// An RMSE above this share of the trivial one, which is an R² of 0.01, is no better than that.
inline constexpr double least_rmse_gain = 0.995;

/// Says so if the model is no better than the trivial predictor. `rows` is what messages call them.
/// A model that was `reweighted` may give up accuracy for the sake of rare classes. Not collective.
std::optional<std::string> shortfall_of(const Assessment& assessment, const std::string& rows,
                                        bool reweighted);

} // namespace talus::train
