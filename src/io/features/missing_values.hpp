#pragma once

#include "io/features/encoding.hpp"
#include "io/features/table.hpp"

// Missing features and labels, in any format. All of it is collective.
namespace talus::io {

/// Skips the rows whose label is NaN, or else leaves out all labels, as the options say.
void settle_missing_labels(const Communicator& comm, const TableOptions& options, Table& table);

/// Skips the rows of weight 0, so that they have no part in fill values or in a split.
void skip_weightless_rows(const Communicator& comm, Table& table);

/// The `Encoding::fills` of training rows, where NaN is missing. They are the same to the bit on
/// any number of threads and ranks.
std::vector<double> measure_fills(const Communicator& comm, const Features& features,
                                  const Encoding& encoding);

/// Replaces each NaN among the features with the fill of `training`, and counts them in a note.
void fill_gaps(const Communicator& comm, const Encoding& training, Table& table);

/// Sets the values at the `gaps` to their fills, or without those to NaN. On this rank alone.
void refill(const Features& features, const std::vector<Origin::Gap>& gaps, const Encoding* fills);

/// The lowest and the highest stored value of each feature.
std::vector<std::pair<double, double>> feature_ranges(const Communicator& comm,
                                                      const Features& features);

} // namespace talus::io
