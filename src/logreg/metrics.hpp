#pragma once

#include "comm/communicator.hpp"

#include <talus/logreg/model.hpp>

namespace talus::logreg {

/// Of finite `scores` against labels of -1 and 1. Any `weights` have a mean of 1, and apply to the
/// loss alone. Nothing if no rank has a row. Collective.
std::optional<Metrics> measure_scores(const Communicator& comm,
                                      const HostVector<const double>& scores,
                                      const HostVector<const double>& signs,
                                      const HostVector<const double>& weights = {});

} // namespace talus::logreg
