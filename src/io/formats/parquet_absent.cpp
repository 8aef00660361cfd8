// Takes the place of parquet.cpp in a build without Apache Arrow.

#include "io/bytes/parts.hpp"
#include "io/formats/table.hpp"

#include <talus/core/error.hpp>

namespace talus::io {

std::unique_ptr<Table> open_parquet(const Communicator& /*comm*/, const std::string& source,
                                    const std::vector<Part>& /*parts*/) {
  throw Error(source +
              ": the file is Parquet, and this Talus was built without Apache Arrow; build "
              "it with that, or save the table as CSV");
}

} // namespace talus::io
