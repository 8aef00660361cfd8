#pragma once

#include <talus/io/ratings.hpp>

#include <functional>
#include <string_view>

// Tables of results. The path "-" is standard output. Text stays text in a spreadsheet.
namespace talus {

enum class TableFormat : std::uint8_t { csv, json_lines };

/// A table of results that all ranks contribute to. Every member is collective.
class TableWriter {
public:
  /// Takes the cells of one line after another.
  class Line {
  public:
    Line& text(std::string_view value);
    Line& number(double value);
    Line& number(float value);
    Line& integer(std::int64_t value);

  private:
    friend class TableWriter;
    Line(const TableWriter& output, std::string& text) : output_(output), text_(text) {}
    Line& cell(std::string_view written);

    const TableWriter& output_;
    std::string& text_;
    std::size_t column_ = 0;
  };

  TableWriter(const Context& context, const std::string& path, TableFormat format,
              const std::vector<std::string>& columns);
  struct Output; ///< opaque
  TableWriter(std::shared_ptr<Output> output, TableFormat format,
              const std::vector<std::string>& columns);

  /// Appends each rank's `count` items, rank after rank. `fill(i, line)` gives the cells of item i,
  /// for any number of lines.
  void append(std::int64_t count, const std::function<void(std::int64_t, Line&)>& fill);
  /// Puts the file in place. Without this call, whatever was at the path stays.
  void commit();

private:
  std::shared_ptr<Output> output_;
  TableFormat format_;
  std::vector<std::string> before_; ///< what stands before each column's cell
};

/// Writes `row,column,prediction` lines in the order of `pairs`, given a prediction for each of
/// this rank's entries.
void write_predictions(const Context& context, const std::string& path, const Ratings& pairs,
                       const HostVector<const double>& predictions,
                       TableFormat format = TableFormat::csv);

} // namespace talus
