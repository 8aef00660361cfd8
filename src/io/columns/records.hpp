#pragma once

#include "io/columns/stored_table.hpp"

namespace talus::io {

/// The rows of a table, whether that is delimited text or stored by columns.
class Records {
public:
  /// Collective. The file must outlive this object.
  Records(const Communicator& comm, const TextFile& file) : comm_(comm) {
    comm.agree([&] { head_ = read_table_head(file); });
  }
  Records(const Communicator& comm, std::unique_ptr<StoredTable> table)
      : comm_(comm), stored_(std::move(table)) {
    comm.agree([&] { head_ = stored_->head(); });
  }

  const Communicator& comm() const { return comm_; }
  const TableHead& head() const { return head_; }
  const char* format() const { return stored_ != nullptr ? stored_->format() : "delimited"; }

  /// Calls `read(thread, for_each)` on each host thread, for consecutive parts, and may start over.
  /// `for_each(visit)` calls `visit(record)` on the part's rows, and returns how many comments
  /// resemble one. A LineError becomes an Error about its line, on every rank. Collective.
  template <class Read>
  void read_in_parallel(const TableLayout& layout, const std::vector<Use>& uses, Read read) const {
    const auto read_groups = [&](int thread, const StoredTable::Part& part) {
      read(thread, [&](const auto& visit) {
        part(visit);
        return std::int64_t{0};
      });
    };
    const auto read_lines = [&](int thread, LineReader& reader) {
      read(thread, [&](const auto& visit) {
        return for_each_record(reader, layout, [&](auto fields) { visit(Record{fields}); });
      });
    };
    if (stored_ != nullptr)
      stored_->read_in_parallel(comm_, uses, read_groups);
    else
      parse_in_parallel(comm_, *head_.text, layout.body, read_lines, layout.delimiter);
  }

private:
  const Communicator& comm_;
  std::unique_ptr<StoredTable> stored_;
  TableHead head_;
};

} // namespace talus::io
