#pragma once

#include "io/features/encoding.hpp"
#include "io/features/row_list.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::io {

using LineFields = std::span<const std::string_view>;

/// Turns one thread's lines into features.
class RowEncoder {
public:
  /// Without `known` features, it numbers them as they come.
  RowEncoder(const Encoding& encoding, const EncodedLayout& layout, const Dictionary* known,
             bool single_precision)
      : encoding_(&encoding), layout_(&layout), known_(known), single_precision_(single_precision),
        sparse_(encoding.has_categories()) {
    for (std::size_t column = 0; sparse_ && column < encoding.roles.size(); ++column)
      prefixes_.push_back(
          fmt::format("{}{}", column + 1, encoding.roles[column] == Encoding::category ? "=" : ""));
    for (std::size_t column = 0; column < encoding.roles.size(); ++column)
      if (encoding.roles[column] == Encoding::number)
        numbers_.push_back(layout.sources[column]);
    names_ = prefixes_;
    list.width = sparse_ ? encoding.width : std::ssize(numbers_);
  }

  void add(LineFields fields) {
    for (const std::size_t label : layout_->table.chosen)
      list.labels.add(fields[label], layout_->table.decimal);
    if (sparse_)
      add_sparse(fields);
    else
      add_dense(fields);
  }

  RowList list;
  Dictionary met;
  std::int64_t unknown = 0;

private:
  /// `advice` is for a word in its place.
  double number(LineFields fields, std::size_t column, std::string_view advice) const {
    const std::string_view field = fields[column];
    try {
      const double value = to_finite(field, layout_->table.decimal);
      if (single_precision_ && !std::isfinite(static_cast<float>(value)))
        throw LineError(
            fmt::format("the value {} is too large for single precision", shown(field)));
      return value;
    } catch (const LineError& error) {
      throw LineError(fmt::format("in column {}, {}{}{}", column + 1, error.what(),
                                  is_name(field) ? "; " : "", is_name(field) ? advice : ""));
    }
  }

  void add_dense(LineFields fields) {
    for (const std::size_t field : numbers_) {
      const double value =
          number(fields, field,
                 "for categories, train with `.one_hot`, or see `.dropped_columns` and `.header`");
      if (single_precision_)
        list.floats.push_back(static_cast<float>(value));
      else
        list.values.push_back(value);
    }
    ++list.rows;
  }

  void add_sparse(LineFields fields) {
    categories_.clear();
    for (std::size_t column = 0; column < encoding_->roles.size(); ++column) {
      const std::string_view field = fields[layout_->sources[column]];
      if (encoding_->roles[column] == Encoding::number) {
        add_feature(prefixes_[column], number(fields, layout_->sources[column],
                                              "see `.numeric_columns` and `.header`"));
      } else if (encoding_->roles[column] == Encoding::category) {
        names_[column].assign(prefixes_[column]).append(field);
        std::ranges::replace(names_[column], '\n', '\r'); // a line end joins a pair
        if (add_feature(names_[column], 1))
          categories_.push_back(names_[column]);
        else
          ++unknown;
      }
    }
    for (std::size_t second = 1; encoding_->interactions == 2 && second < categories_.size();
         ++second)
      for (std::size_t first = 0; first < second; ++first)
        add_feature(pair_.assign(categories_[first]).append(1, '\n').append(categories_[second]),
                    1);
    list.end_sparse_row();
  }

  bool add_feature(std::string_view name, double value) {
    const Index index = known_ != nullptr ? known_->find(name) : met.add(name);
    if (index != no_index)
      list.add_entry(index, value);
    return index != no_index;
  }

  const Encoding* encoding_;
  const EncodedLayout* layout_;
  const Dictionary* known_;
  bool single_precision_;
  bool sparse_;
  std::vector<std::size_t> numbers_; ///< their fields
  std::vector<std::string> prefixes_;
  std::vector<std::string> names_;
  std::vector<std::string_view> categories_;
  std::string pair_;
};

} // namespace talus::io
