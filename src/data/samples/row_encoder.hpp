#pragma once

#include "data/samples/labels.hpp"
#include "data/schema/encoding_plan.hpp"

namespace talus::data {

/// Turns one thread's rows into features. A missing number becomes NaN.
class RowEncoder {
public:
  /// The `plan` must outlive it.
  explicit RowEncoder(const EncodingPlan& plan);

  /// Throws a LineError.
  void add(const io::Rows& row);

  io::RowList list;
  io::Dictionary met; ///< the names of the features, if there are categories
  LabelList labels;
  std::vector<double> weights;
  std::vector<double> derivatives;
  std::vector<std::string> lines; ///< as in Origin
  std::int64_t unlabelled = 0;
  std::vector<std::int64_t> missing_categories; ///< for each column of the encoding

private:
  struct Source {
    std::size_t column;
    bool is_stored; ///< as a number
    char sign;      ///< for `quick_number`, or 0 where a plain number would be a fault
  };

  Source source_of(std::size_t column) const;
  double value_of(const io::Rows& row, Source source) const;
  double stored_value(const io::Rows& row, std::size_t column) const;
  double unusual_value(const io::Rows& row, Source source) const;
  std::string advice_on_word(std::size_t column) const;
  bool lacks_label(const io::Rows& row, Source source) const;
  void add_label(const io::Rows& row, Source source);
  void add_category(const io::Rows& row, std::size_t column);
  void keep_fields(const io::Rows& row);

  const EncodingPlan& plan_;
  const io::Table& table_;
  const SampleRequest& request_;
  bool marks_categories_; ///< whether a word such as NA is a gap among them
  bool marks_labels_;
  std::vector<Source> numbers_;
  std::vector<Source> labels_;
  std::vector<std::string> prefixes_; ///< of the names of each column's features; none if dense
  std::string name_;
  std::vector<std::size_t> kept_;
};

} // namespace talus::data
