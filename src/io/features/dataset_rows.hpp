#pragma once

#include "comm/slices.hpp"

#include <talus/io/samples.hpp>

// What can be done with the rows of a Dataset or of Samples. All of it is collective.
namespace talus::io {

/// Throws unless the Views fit together, on each rank and between the ranks.
void require_consistent(const Communicator& comm, const Dataset& data);
/// The same, and that there are samples, all of them finite.
void require_consistent(const Communicator& comm, const Samples& samples);
/// For writers, since no format has a place for them.
void require_no_weights(const Communicator& comm, const Dataset& data);

/// The rows `wanted` of the whole set.
Dataset take_samples(const Communicator& comm, const Dataset& data, Range wanted);
Samples take_samples(const Communicator& comm, Samples samples, Range wanted);

/// A copy of some of this rank's rows. Not collective.
Dataset pick_rows(const Dataset& from, const std::vector<std::int64_t>& rows);
Samples pick_rows(Samples from, const std::vector<std::int64_t>& rows);
SparseRows pick_rows(const SparseRows& from, const std::vector<std::int64_t>& rows);
template <class T>
HostMatrix<T> pick_rows(const HostMatrix<T>& from, const std::vector<std::int64_t>& rows) {
  return comm::gather_rows(from, rows);
}

/// This rank's rows whose weight is not 0, or nothing if no rank has others. Throws if none is
/// left.
std::optional<std::vector<std::int64_t>>
rows_with_weight(const Communicator& comm, const std::optional<HostVector<double>>& weights,
                 const std::string& source);

/// Keeps only those rows of a Dataset or of Samples.
template <class Data>
void drop_weightless_rows(const Communicator& comm, Data& data) {
  if (const auto rows = rows_with_weight(comm, data.weights, data.source))
    comm.agree([&] { data = pick_rows(data, *rows); });
}

/// The columns as rows, each with its entries in the order of the rows. Not collective.
SparseRows transposed(const SparseRows& rows);

} // namespace talus::io
