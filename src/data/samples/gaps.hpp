#pragma once

#include "data/samples/sample_table.hpp"

// Missing features, in any format. All of it is collective.
namespace talus::data {

/// Gives a training table the `Encoding::fills` of its own rows, where NaN is missing.
void measure_fills(const Communicator& comm, SampleTable& table);

/// Replaces each NaN among the features with the fill of `training`, and counts them in a note.
void fill_gaps(const Communicator& comm, const Encoding& training, SampleTable& table);

/// After a split: fills the gaps of both parts again, from the rows of `train` alone.
void refill_gaps(const Communicator& comm, SampleTable& train, SampleTable& test);

} // namespace talus::data
