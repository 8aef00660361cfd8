#include "comm/deadline.hpp"
#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "io/columns/stored_table.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <charconv>

namespace talus::io {
namespace {

using Digits = std::array<char, 32>;

/// An id such as 100000 must not become 1e+05.
std::string_view spelled(double number, Digits& digits) {
  char* const begin = digits.data();
  char* const end = begin + digits.size();
  if (number == std::floor(number) && std::fabs(number) < 0x1p53)
    return {begin, std::to_chars(begin, end, static_cast<std::int64_t>(number)).ptr};
  return {begin, std::isnan(number) ? begin : std::to_chars(begin, end, number).ptr};
}

/// Throws unless all columns have as many rows, and all codes have a word.
std::int64_t count_rows(const Frame& frame) {
  if (frame.columns.empty())
    throw Error(frame.source + ": there are no columns");
  std::optional<std::int64_t> rows;
  for (const auto& [name, values] : frame.columns) {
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

/// The columns that any rank declares so.
std::vector<std::size_t> declared_categories(const Communicator& comm, const Frame& frame) {
  std::vector<std::int64_t> ranks(frame.columns.size());
  std::ranges::transform(frame.columns, ranks.begin(), [](const Frame::Column& column) {
    const auto* text = std::get_if<Frame::Text>(&column.values);
    return text != nullptr && text->is_category ? 1 : 0;
  });
  comm.sum_each(ranks);
  std::vector<std::size_t> fields;
  for (std::size_t field = 0; field < ranks.size(); ++field)
    if (ranks[field] > 0)
      fields.push_back(field);
  return fields;
}

class FrameTable final : public StoredTable {
public:
  FrameTable(const Communicator& comm, const Frame& frame) : frame_(frame) {
    constexpr std::int64_t sampled_rows = 19;
    comm.agree([&] { rows_ = count_rows(frame); });
    std::vector<std::string> names(frame.columns.size());
    std::ranges::transform(frame.columns, names.begin(), &Frame::Column::name);
    comm.require_same("the columns of " + frame.source, fmt::to_string(fmt::join(names, ", ")));
    if (comm.sum(rows_) == 0)
      throw Error(frame.source + ": there are no rows");
    rows_before_ = comm.sum_before(rows_);

    std::vector<std::string> cells;
    std::int64_t row = 0;
    read_rows(row, std::min(rows_, sampled_rows - rows_before_),
              std::vector(names.size(), Use::text), [&](const Record& record) {
                cells.insert(cells.end(), record.fields.begin(), record.fields.end());
              });
    head_ = {{.path = frame.source, .fields = names.size()}, {names}, true};
    for (const auto& part : comm::exchange(comm, comm::PerRank<std::string>(comm.size(), cells)))
      for (auto first = part.begin(); first != part.end(); first += std::ssize(names))
        head_.lines.emplace_back(first, first + std::ssize(names));
    head_.categories = declared_categories(comm, frame);
  }

  const char* format() const override { return "frame"; }
  TableHead head() const override { return head_; }

  void read_in_parallel(const Communicator& comm, const std::vector<Use>& uses,
                        const std::function<void(int, const Part&)>& read) const override {
    const int threads = host_threads();
    const auto read_part = [&](int thread) {
      const Range part = share(rows_, thread, threads);
      std::int64_t row = part.begin;
      try {
        read(thread, [&](const Visit& visit) {
          row = part.begin;
          read_rows(row, part.end, uses, visit);
        });
      } catch (const LineError& error) {
        throw Error(
            fmt::format("{}: row {}: {}", frame_.source, rows_before_ + row + 1, error.what()));
      }
    };
    comm.agree([&] { run_on_host("talus::io::read_frame", threads, read_part); });
  }

private:
  /// Advances `row` to `end`, or to the row at which `visit` throws.
  void read_rows(std::int64_t& row, std::int64_t end, const std::vector<Use>& uses,
                 const Visit& visit) const {
    std::vector<std::string_view> fields(uses.size());
    std::vector<double> stored(uses.size(), NAN);
    std::vector<Digits> digits(uses.size());
    for (; row < end; ++row) {
      for (std::size_t field = 0; field < uses.size(); ++field) {
        const auto& values = frame_.columns[field].values;
        if (uses[field] == Use::none)
          continue;
        if (const auto* text = std::get_if<Frame::Text>(&values))
          fields[field] = text->codes[row] < 0 ? std::string_view() : text->words[text->codes[row]];
        else if (uses[field] == Use::number)
          stored[field] = std::get<0>(values)[row];
        else
          fields[field] = spelled(std::get<0>(values)[row], digits[field]);
      }
      visit({fields, stored.data()});
      if (row % 4096 == 0)
        comm::show_progress();
    }
  }

  const Frame& frame_;
  std::int64_t rows_ = 0;
  std::int64_t rows_before_ = 0;
  TableHead head_;
};

} // namespace

std::unique_ptr<StoredTable> open_frame(const Communicator& comm, const Frame& frame) {
  return std::make_unique<FrameTable>(comm, frame);
}

} // namespace talus::io
