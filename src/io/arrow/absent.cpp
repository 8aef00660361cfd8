// The rest of this folder is built only with Apache Arrow, and this file only without.
#include "io/columns/stored_table.hpp"

#include <talus/core/error.hpp>

namespace talus::io {

std::unique_ptr<StoredTable> open_parquet(const Communicator& /*comm*/, const std::string& name,
                                          const std::vector<std::string>& /*files*/) {
  throw Error(name + ": the file is Parquet, and this Talus was built without Apache Arrow; build "
                     "it with that, or save the table as CSV");
}

} // namespace talus::io
