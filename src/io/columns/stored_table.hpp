#pragma once

#include "io/columns/record.hpp"
#include "io/text/table_layout.hpp"

#include <talus/io/frame.hpp>

#include <memory>

namespace talus::io {

/// A table that is stored by columns: Parquet files with the same columns, or a Frame. Booleans and
/// times come as the text that a CSV file would have, and a null as an empty field.
class StoredTable {
public:
  using Visit = std::function<void(const Record&)>;
  /// Calls its argument for each row of one thread's part.
  using Part = std::function<void(const Visit&)>;

  StoredTable() = default;
  StoredTable(const StoredTable&) = delete;
  StoredTable& operator=(const StoredTable&) = delete;
  virtual ~StoredTable() = default;

  /// As in "parquet".
  virtual const char* format() const = 0;

  /// The names of the columns, and the first rows. On this rank alone.
  virtual TableHead head() const = 0;

  /// Gives consecutive rows to the host threads of the ranks, and calls `read(thread, part)`
  /// on each. A LineError becomes an Error about its row, on every rank. Collective.
  virtual void read_in_parallel(const Communicator& comm, const std::vector<Use>& uses,
                                const std::function<void(int, const Part&)>& read) const = 0;
};

/// Every rank must see all the `files`. Throws if this build lacks Apache Arrow. Collective.
std::unique_ptr<StoredTable> open_parquet(const Communicator& comm, const std::string& name,
                                          const std::vector<std::string>& files);

/// The `frame` must outlive the result. Collective.
std::unique_ptr<StoredTable> open_frame(const Communicator& comm, const Frame& frame);

} // namespace talus::io
