#pragma once

#include "data/samples/sample_table.hpp"
#include "io/text/dictionary.hpp"

// Labels, and the classes that they make. What takes a Communicator is collective.
namespace talus::data {

/// The labels that one thread has read.
struct LabelList {
  std::vector<double> values; ///< NaN for a missing one; for a word, its number in `words`
  io::Dictionary words;
  bool has_numbers = false;
};

/// Gives `table` the labels of all `lists`, in so many `columns`. They are all numbers, or all
/// words.
void join_labels(const Communicator& comm, std::vector<LabelList> lists, std::size_t columns,
                 SampleTable& table);

/// Gives `table` the labels of another, which must have as many rows on all ranks together.
void attach_labels(const Communicator& comm, const SampleTable& labels, SampleTable& table);

/// Puts the columns of a later file's labels in the order of training, by their names, and gives
/// training's spelling to the labels that differ from it only in letter case or a final dot.
void match_labels(const Encoding& training, SampleTable& table);

/// A `label` as the user knows it, given the `label_names` of its set.
std::string label_name(const std::vector<std::string>& words, double label);

/// The names of the different labels: numbers from the smallest, or words in their order. They
/// include those of a `test` set that was held out of `train`. Throws if there are no labels.
std::vector<std::string> find_classes(const Communicator& comm, const SampleTable& train,
                                      const std::optional<SampleTable>& test = std::nullopt);

void require_labels(const SampleTable& table);

/// Throws unless there are at least two `classes`.
void require_several(const std::vector<std::string>& classes, const std::string& source);

/// The place of each label among the `classes`, row after row. Throws on any other label.
std::vector<int> class_numbers(const Communicator& comm, const SampleTable& table,
                               const std::vector<std::string>& classes);

/// A copy whose labels are -1 and 1 for two `classes`, and the class numbers for more.
Dataset with_coded_labels(const Communicator& comm, Dataset data,
                          const std::vector<std::string>& classes);

} // namespace talus::data
