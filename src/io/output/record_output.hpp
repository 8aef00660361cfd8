#pragma once

#include "io/output/text_output.hpp"

#include <talus/io/ratings.hpp>

namespace talus::io {

enum class TableFormat : std::uint8_t { csv, json_lines };

/// A table of results that all ranks contribute to. Every member is collective.
class RecordOutput {
public:
  /// Takes the cells of one line after another.
  class Line {
  public:
    Line& text(std::string_view value);
    Line& number(double value);
    Line& number(float value);
    Line& integer(std::int64_t value);

  private:
    friend class RecordOutput;
    Line(const RecordOutput& output, std::string& text) : output_(output), text_(text) {}
    Line& cell(std::string_view written);

    const RecordOutput& output_;
    std::string& text_;
    std::size_t column_ = 0;
  };

  RecordOutput(const Communicator& comm, const Destination& destination, TableFormat format,
               const std::vector<std::string>& columns);

  /// As `TextOutput::append_items`. `fill(i, line)` gives the cells of any number of lines.
  void append(std::int64_t count, const std::function<void(std::int64_t, Line&)>& fill);
  void commit() { output_.commit(); }

private:
  TextOutput output_;
  TableFormat format_;
  std::vector<std::string> before_; ///< what stands before each column's cell
};

/// Writes `row,column,prediction` lines in the order of `pairs`, given a prediction for each of
/// this rank's entries. The path "-" is standard output.
void write_predictions(const Context& context, const std::string& path, const Ratings& pairs,
                       const HostVector<const double>& predictions,
                       TableFormat format = TableFormat::csv);

/// `field` for CSV: quoted if a reader would otherwise change it, and with an apostrophe before
/// it if a spreadsheet would take it for a formula.
std::string csv_text(std::string_view field);

/// Bytes that are not UTF-8 are replaced.
std::string json_text(std::string_view text);

} // namespace talus::io
