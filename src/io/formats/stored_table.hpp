#pragma once

#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "io/formats/table.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>

#include <cmath>

// What the formats that are stored by columns share.
namespace talus::io {

class StoredRows : public Rows {
public:
  /// The place of the current row, for a message.
  std::string where() const {
    return fmt::format("{}: row {}", file_, next_row_ - static_cast<std::int64_t>(left_in_batch()));
  }

protected:
  explicit StoredRows(const std::vector<Use>& uses) : Rows(uses.size()), uses_(uses) {
    capacity_ = std::max<std::size_t>(capacity_, 16);
    texts_.resize(capacity_ * width_);
    numbers_.resize(texts_.size(), NAN);
    spelled_.resize(texts_.size());
  }

  /// Keeps the `text` for as long as the batch.
  void put_text(std::size_t cell, std::string text) {
    texts_[cell] = spelled_[cell] = std::move(text);
  }

  std::vector<Use> uses_;
  std::string file_;
  std::int64_t next_row_ = 0; ///< in that file, after this batch

private:
  std::vector<std::string> spelled_;
};

class StoredTable : public Table {
public:
  std::vector<std::string> read(const std::vector<Use>& uses, const Reader& reader) const override {
    const int threads = host_threads();
    const auto read_part = [&](int thread) {
      const auto rows = open(uses, thread, threads);
      try {
        reader(thread, *rows);
      } catch (const LineError& error) {
        throw Error(fmt::format("{}: {}", rows->where(), error.what()));
      }
    };
    comm.agree([&] { run_on_host("talus::io::read_columns", threads, read_part); });
    return {};
  }

protected:
  using Table::Table;

  /// One of so many consecutive `parts` of this rank's rows.
  virtual std::unique_ptr<StoredRows> open(const std::vector<Use>& uses, int part,
                                           int parts) const = 0;

  /// Completes the members, once the `columns` are known. Collective.
  void finish(std::int64_t rows, const char* kind) {
    constexpr std::int64_t sampled_rows = 100;
    own_rows = rows;
    description = fmt::format("{} with {} columns", kind, columns.size());
    if (comm.sum(rows) == 0)
      throw Error(source + ": there are no rows");
    const std::int64_t wanted = sampled_rows - comm.sum_before(rows);
    Fields cells;
    comm.agree([&] {
      const std::vector uses(columns.size(), Use::name);
      const auto own = open(uses, 0, 1);
      for (std::int64_t row = 0; row < wanted && own->next(); ++row)
        cells.insert(cells.end(), own->texts().begin(), own->texts().end());
    });
    for (const auto& part : comm::exchange(comm, comm::PerRank<std::string>(comm.size(), cells)))
      for (auto first = part.begin(); first != part.end(); first += std::ssize(columns))
        first_rows.emplace_back(first, first + std::ssize(columns));
  }
};

} // namespace talus::io
