#pragma once

#include "comm/communicator.hpp"

#include <talus/io/samples.hpp>

// Labels as classes. All of it is collective.
namespace talus::io {

/// A `label` as the user knows it, given the `label_names` of its set. Not collective.
std::string label_name(const std::vector<std::string>& words, double label);

/// The names of the different labels: numbers from the smallest, or words in their order. They
/// include those of a `test` set that was held out of `train`. Throws if there are no labels.
std::vector<std::string> find_classes(const Communicator& comm, const Dataset& train,
                                      const std::optional<Dataset>& test = std::nullopt);
std::vector<std::string> find_classes(const Communicator& comm, const Samples& train,
                                      const std::optional<Samples>& test);

/// Throws unless there are at least two `classes`.
void require_several(const std::vector<std::string>& classes, const std::string& source);

/// The place of each label among the `classes`, row after row. Throws on any other label.
std::vector<int> class_numbers(const Communicator& comm, const Dataset& data,
                               const std::vector<std::string>& classes);
std::vector<int> class_numbers(const Communicator& comm, const Samples& samples,
                               const std::vector<std::string>& classes);

/// A copy whose labels are -1 and 1 for two `classes`, and the class numbers for more.
Dataset with_coded_labels(const Communicator& comm, Dataset data,
                          const std::vector<std::string>& classes);

} // namespace talus::io
