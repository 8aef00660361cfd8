#pragma once

#include <parquet/column_reader.h>

#include <memory>
#include <string>
#include <vector>

namespace talus::io {

/// One column of a row group, a batch of rows at a time. Its members throw a ParquetException.
class ParquetColumn {
public:
  /// With `as_numbers`, values that are stored as numbers stay so, and have no text.
  ParquetColumn(std::shared_ptr<parquet::ColumnReader> reader, bool as_numbers)
      : reader_(std::move(reader)), as_numbers_(as_numbers) {}

  /// A column of lists has no single value in a row, and reads as nulls.
  static bool is_nested(const parquet::ColumnDescriptor& column) {
    return column.max_repetition_level() > 0;
  }

  void read(std::int64_t rows);

  // About a row of the last batch. A null has neither.
  std::string_view text(std::int64_t row) const {
    return {text_.data() + ends_[row], ends_[row + 1] - ends_[row]};
  }
  double number(std::int64_t row) const { return numbers_[row]; }

private:
  /// Calls `add(value)` for each of the `rows` that is not null.
  template <class Reader, class Add>
  void read_values(std::int64_t rows, Add add);
  template <class Reader>
  void read_integers(std::int64_t rows);
  template <class Reader>
  void read_floats(std::int64_t rows);
  void add_bytes(std::string_view bytes);
  template <class T>
  void add_number(T value);

  std::shared_ptr<parquet::ColumnReader> reader_;
  bool as_numbers_;
  std::string text_;
  std::vector<std::size_t> ends_; ///< of each row's text, after a first 0
  std::vector<double> numbers_;
};

} // namespace talus::io
