#pragma once

#include "io/columns/record.hpp"
#include "io/text/table_layout.hpp"

#include <memory>

namespace talus::io {

/// Parquet files with the same columns, as one table. Booleans and times come as the text that a
/// CSV file would have, and a null as an empty field.
class ParquetTable {
public:
  using Visit = std::function<void(const Record&)>;
  /// Calls its argument for each row of one thread's part.
  using Part = std::function<void(const Visit&)>;

  ParquetTable() = default;
  ParquetTable(const ParquetTable&) = delete;
  ParquetTable& operator=(const ParquetTable&) = delete;
  virtual ~ParquetTable() = default;

  /// The names of the columns, and the first rows. On this rank alone.
  virtual TableHead head() const = 0;

  /// Gives consecutive row groups to the host threads of the ranks, and calls `read(thread, part)`
  /// on each. A LineError becomes an Error about its row, on every rank. Collective.
  virtual void read_in_parallel(const Communicator& comm, const std::vector<Use>& uses,
                                const std::function<void(int, const Part&)>& read) const = 0;
};

/// Every rank must see all the `files`. Throws if this build lacks Apache Arrow. Collective.
std::unique_ptr<ParquetTable> open_parquet(const Communicator& comm, const std::string& name,
                                           const std::vector<std::string>& files);

} // namespace talus::io
