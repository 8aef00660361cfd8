#pragma once

#include "comm/communicator.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/numbers.hpp"

namespace talus::io {

/// The labels that one thread has read.
class LabelList {
public:
  /// Takes a number or a word. Throws a LineError if the label is missing or not finite.
  void add(std::string_view field, std::optional<Decimal> decimal);
  void add(double number) { values_.push_back(number); }

  /// Puts the labels of all `lists` into `values`. Labels are numbers unless all are words; then
  /// the values are indices into the sorted words of all ranks, which are returned. Collective.
  static std::vector<std::string> join(const Communicator& comm, const std::string& source,
                                       std::vector<LabelList> lists, double* values);

private:
  std::vector<double> values_; ///< for a word, its number in `words_`
  Dictionary words_;
  std::int64_t worded_ = 0;
};

} // namespace talus::io
