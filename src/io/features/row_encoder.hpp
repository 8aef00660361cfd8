#pragma once

#include "io/features/row_list.hpp"
#include "io/features/sample_layout.hpp"

namespace talus::io {

/// The features of training, for a later file.
class KnownFeatures {
public:
  explicit KnownFeatures(const Encoding& encoding);

  /// `no_index` for what training did not see.
  Index find(std::string_view name) const { return exact_.find(name); }
  /// For a `category` that `find` lacks: the same in another letter case, or what fills a gap.
  Index stand_in(std::size_t column, std::string_view category) const;

private:
  const Encoding& encoding_;
  Dictionary exact_;
  Dictionary folded_;
  std::vector<Index> feature_of_folded_; ///< `no_index` where several fold alike
};

/// Turns one thread's records into features. A missing number becomes NaN.
class RowEncoder {
public:
  /// Without `known` features, it numbers them as they come. The arguments must outlive it.
  RowEncoder(const Encoding& encoding, const EncodedLayout& layout, const TableOptions& options,
             const KnownFeatures* known);

  /// Throws a LineError.
  void add(const Record& record);

  RowList list;
  Dictionary met;
  std::vector<double> weights;
  std::vector<std::string> lines; ///< as in Origin
  std::int64_t unlabelled = 0;
  std::int64_t unknown_categories = 0;
  std::vector<std::int64_t> missing_categories; ///< for each column

private:
  /// A field that does not hold categories.
  struct Source {
    std::size_t field;
    char sign; ///< for `quick_number`, or 0 where a plain number would be a fault
  };

  Source source_of(std::size_t field) const;
  double value_of(const Record& record, Source source) const;
  double unusual_value(const Record& record, std::size_t field) const;
  std::string advice_on_word(std::size_t field) const;
  bool lacks_label(const Record& record, std::size_t field) const;
  void add_label(const Record& record, std::size_t field);
  void add_weight(const Record& record, std::size_t field);
  void add_dense(const Record& record);
  void add_sparse(const Record& record);
  void add_category(std::size_t column, std::string_view category);
  Index feature_named(std::string_view name) {
    return known_ != nullptr ? known_->find(name) : met.add(name);
  }
  void keep_fields(const Record& record);

  const Encoding& encoding_;
  const EncodedLayout& layout_;
  const TableOptions& options_;
  const KnownFeatures* known_;
  bool sparse_;
  std::vector<Source> numbers_;
  std::vector<std::string> prefixes_; ///< of the names of each column's features
  std::vector<std::string> names_;
  std::vector<std::string_view> categories_; ///< of the current row
  std::string pair_;
  std::vector<std::size_t> kept_fields_;
};

/// The fields that `DatasetOptions::keep_fields` keeps: all but those that the options drop.
std::vector<std::size_t> fields_to_keep(const TableLayout& layout, const TableOptions& options);

} // namespace talus::io
