#pragma once

#include "io/features/dataset_rows.hpp"

// A validation set is a part of the training rows that only decides when to stop.
namespace talus::train {

/// The share that a patience holds out, unless the options name one.
inline constexpr double usual_validation_fraction = 0.1;

/// Throws an OptionError on this rank alone.
void require_valid_fraction(double validation_fraction);

/// This rank's rows to train on, and then those to validate on: `fraction` of each stratum, but at
/// least one row for each side if it has two. `strata` has a number from 0 for each row. The choice
/// is the same on any number of ranks. Collective.
std::array<std::vector<std::int64_t>, 2> stratified_split(const Communicator& comm,
                                                          std::span<const int> strata,
                                                          double fraction, std::uint64_t seed,
                                                          const std::string& source);

/// Moves the second part of that split out of `data`, a Dataset or Samples. Collective.
template <class Data>
Data hold_out_validation(const Communicator& comm, Data& data, std::span<const int> strata,
                         double fraction, std::uint64_t seed) {
  const auto rows = stratified_split(comm, strata, fraction, seed, data.source);
  Data validation;
  comm.agree([&] {
    validation = io::pick_rows(data, rows[1]);
    data = io::pick_rows(data, rows[0]);
  });
  validation.source = "the validation rows of " + data.source;
  return validation;
}

} // namespace talus::train
