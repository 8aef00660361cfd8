#pragma once

#include "data/samples/labels.hpp"

#include <talus/train/class_weight.hpp>

#include <array>

// What logistic regression and the networks do alike before they train: they admit the samples,
// hold out a validation set, and weigh the rows. Without `classes`, the labels are quantities. What
// takes a Communicator is collective.
namespace talus::train {

/// The share that a patience holds out, unless the options name one.
inline constexpr double usual_validation_fraction = 0.1;

/// Throws unless both sets are well formed and have labels. Returns the rows of `train` that have
/// any weight.
data::SampleTable admit(const Communicator& comm, data::SampleTable train,
                        const std::optional<data::SampleTable>& test);

/// This rank's rows to train on, and then those to validate on: `fraction` of each stratum, but at
/// least one row for each side if it has two. `strata` has a number from 0 for each row. The choice
/// is the same on any number of ranks.
std::array<std::vector<std::int64_t>, 2> stratified_split(const Communicator& comm,
                                                          std::span<const int> strata,
                                                          double fraction, std::uint64_t seed,
                                                          const std::string& source);

/// The two parts of that split. A row's stratum is its class, or the rarest of its labels.
std::array<data::SampleTable, 2> hold_out_validation(const Communicator& comm,
                                                     const data::SampleTable& table,
                                                     const std::vector<std::string>& classes,
                                                     double fraction, std::uint64_t seed);

struct RowWeights {
  /// For this rank's rows, with a mean of 1 over all ranks. Each column of labels that is balanced
  /// has its own column. There is none if every row counts the same.
  HostMatrix<double> values;
  double total = 0; ///< how many rows the given weights stand for, on all ranks
};

/// Joins the table's own weights with those of its classes. Throws if all are 0.
RowWeights weigh_rows(const Communicator& comm, const data::SampleTable& table,
                      const std::vector<std::string>& classes, ClassWeight rule);

} // namespace talus::train
