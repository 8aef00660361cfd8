#pragma once

#include "comm/communicator.hpp"

#include <talus/logreg/model.hpp>

namespace talus::logreg {

/// Of finite `scores` against labels of -1 and 1. Nothing if no rank has a row. Collective.
std::optional<Metrics> measure_scores(const Communicator& comm,
                                      const HostVector<const double>& scores,
                                      const HostVector<const double>& signs);

} // namespace talus::logreg
