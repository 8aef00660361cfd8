#pragma once

#include "comm/slices.hpp"

#include <talus/io/dataset.hpp>

#include <array>

// What can be done with the rows of a Dataset. All of it is collective.
namespace talus::io {

/// Throws unless the Views fit together, on each rank and between the ranks.
void require_consistent(const Communicator& comm, const Dataset& data);

/// The rows `wanted` of the whole set.
Dataset take_samples(const Communicator& comm, const Dataset& data, Range wanted);

/// A copy of some of this rank's rows. Not collective.
Dataset pick_rows(const Dataset& from, const std::vector<std::int64_t>& rows);
SparseRows pick_rows(const SparseRows& from, const std::vector<std::int64_t>& rows);
template <class T>
HostMatrix<T> pick_rows(const HostMatrix<T>& from, const std::vector<std::int64_t>& rows) {
  return comm::gather_rows(from, rows);
}

/// A `label` of the set as the user knows it. Not collective.
std::string label_name(const Dataset& data, double label);

/// The names of the negative and of the positive class.
using ClassNames = std::array<std::string, 2>;

/// The smaller number, or the earlier word, comes first. Throws unless there are just two labels.
ClassNames two_classes(const Communicator& comm, const Dataset& data);

/// A copy whose labels are -1 and 1 for the `classes`. Throws on any other label.
Dataset with_signs(const Communicator& comm, Dataset data, const ClassNames& classes);

} // namespace talus::io
