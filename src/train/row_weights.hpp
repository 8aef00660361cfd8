#pragma once

#include "comm/communicator.hpp"

#include <talus/core/views.hpp>
#include <talus/train/class_weight.hpp>

#include <optional>

namespace talus::train {

struct RowWeights {
  /// For this rank's rows, with a mean of 1 over all ranks. Nothing if every row counts the same.
  std::optional<HostVector<double>> values;
  double total = 0; ///< how many rows the given weights stand for, on all ranks
};

/// Joins the `given` weights of this rank's `rows` with those of their `classes`, which are numbers
/// from 0 and are needed only for `balanced`. Throws if all weights are 0. Collective.
RowWeights weigh_rows(const Communicator& comm, std::int64_t rows,
                      const std::optional<HostVector<double>>& given, ClassWeight rule,
                      std::span<const int> classes, const std::string& source);

} // namespace talus::train
