#pragma once

#include "comm/communicator.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/numbers.hpp"

namespace talus::io {

/// The labels that one thread has read.
class LabelList {
public:
  /// NaN for a missing label.
  void add(double number) {
    values_.push_back(number);
    numbers_ += std::isnan(number) ? 0 : 1;
  }
  void add_word(std::string_view word) { values_.push_back(words_.add(word)); }

  bool has_numbers() const { return numbers_ > 0; }
  bool has_words() const { return words_.size() > 0; }

  /// Puts the labels of all `lists` into `values`. Labels are numbers unless all are words; then
  /// the values are indices into the sorted words of all ranks, which are returned. Collective.
  static std::vector<std::string> join(const Communicator& comm, const std::string& source,
                                       std::vector<LabelList> lists, double* values);

private:
  std::vector<double> values_; ///< for a word, its number in `words_`
  Dictionary words_;
  std::int64_t numbers_ = 0;
};

} // namespace talus::io
