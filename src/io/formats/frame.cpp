#include "comm/deadline.hpp"
#include "io/formats/stored_table.hpp"
#include "io/text/values.hpp"

#include <fmt/ranges.h>

namespace talus::io {
namespace {

/// Throws unless all columns have as many rows, and all codes have a word.
std::int64_t count_rows(const Frame& frame) {
  if (frame.columns.empty())
    throw Error(frame.source + ": there are no columns");
  std::optional<std::int64_t> rows;
  for (const auto& [name, values, unit] : frame.columns) {
    const auto* text = std::get_if<Frame::Text>(&values);
    const std::int64_t own =
        text != nullptr ? std::ssize(text->codes) : std::ssize(std::get<0>(values));
    if (own != rows.value_or(own))
      throw Error(fmt::format("{}: the column {} has {} rows, and the first has {}", frame.source,
                              shown(name), own, rows.value_or(0)));
    if (text != nullptr && own > 0 && std::ranges::max(text->codes) >= std::ssize(text->words))
      throw Error(
          fmt::format("{}: the column {} has a code without a word", frame.source, shown(name)));
    rows = own;
  }
  return rows.value_or(0);
}

class FrameRows final : public StoredRows {
public:
  FrameRows(const Frame& frame, const std::vector<Use>& uses, Range rows, std::int64_t rows_before)
      : StoredRows(uses), frame_(frame), unread_(rows) {
    file_ = frame.source;
    next_row_ = rows_before + rows.begin;
  }

private:
  std::size_t fill() override {
    const std::size_t count = std::min<std::size_t>(capacity_, unread_.size());
    for (std::size_t column = 0; column < width_; ++column)
      for (std::size_t row = 0; row < count && uses_[column] != Use::none; ++row)
        put(row * width_ + column, frame_.columns[column], unread_.begin + row, uses_[column]);
    unread_.begin += static_cast<std::int64_t>(count);
    next_row_ += static_cast<std::int64_t>(count);
    comm::show_progress();
    return count;
  }

  void put(std::size_t cell, const Frame::Column& column, std::size_t row, Use use) {
    if (const auto* text = std::get_if<Frame::Text>(&column.values)) {
      texts_[cell] = text->codes[row] < 0 ? std::string_view() : text->words[text->codes[row]];
      return;
    }
    const double number = numbers_[cell] = std::get<0>(column.values)[row];
    if (use == Use::number)
      return;
    // Python spells a time at midnight in full, and its ids must match these.
    const bool is_time = column.unit != Frame::Unit::none && std::isfinite(number);
    put_text(cell, is_time ? time_text(number) + (number == std::floor(number) ? " 00:00:00" : "")
                           : number_text(number));
  }

  const Frame& frame_;
  Range unread_;
};

class FrameTable final : public StoredTable {
public:
  FrameTable(const Communicator& comm, const Frame& frame)
      : StoredTable(comm, frame.source, "frame"), frame_(frame) {
    comm.agree([&] { rows_ = count_rows(frame); });
    Fields names(frame.columns.size());
    std::ranges::transform(frame.columns, names.begin(), &Frame::Column::name);
    comm.require_same("the columns of " + source, fmt::to_string(fmt::join(names, ", ")));
    // A rank with no rows, or only gaps, may not know a column's type. So words on any rank decide.
    std::vector<double> kinds;
    for (const auto& [name, values, unit] : frame.columns) {
      const auto* text = std::get_if<Frame::Text>(&values);
      kinds.push_back(text == nullptr ? static_cast<int>(unit)
                                      : 2 + static_cast<int>(text->is_category));
    }
    comm.max_each(kinds);
    for (std::size_t column = 0; column < names.size(); ++column) {
      constexpr std::array types{Type::number, Type::time, Type::text, Type::text};
      columns.push_back(
          {names[column], types.at(static_cast<std::size_t>(kinds[column])), kinds[column] == 3});
    }
    rows_before_ = comm.sum_before(rows_);
    finish(rows_, "a frame");
  }

private:
  std::unique_ptr<StoredRows> open(const std::vector<Use>& uses, int part,
                                   int parts) const override {
    std::vector<Use> own = uses;
    for (std::size_t column = 0; column < own.size(); ++column)
      if (own[column] == Use::number && !columns[column].has_numbers())
        own[column] = Use::name;
    return std::make_unique<FrameRows>(frame_, own, share(rows_, part, parts), rows_before_);
  }

  const Frame& frame_;
  std::int64_t rows_ = 0;
  std::int64_t rows_before_ = 0;
};

} // namespace

std::unique_ptr<Table> open_frame(const Communicator& comm, const Frame& frame) {
  return std::make_unique<FrameTable>(comm, frame);
}

} // namespace talus::io
