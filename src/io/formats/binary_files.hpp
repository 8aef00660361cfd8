#pragma once

#include "io/bytes/output_file.hpp"
#include "io/formats/source.hpp"

// The tensor files that `talus convert` writes. All of it is collective.
namespace talus::io {

/// "ratings" or "samples"; another word for another tensor file of Talus's; or else empty.
std::string binary_format_of(const Communicator& comm, const std::string& path);

void write_binary(const Communicator& comm, const Destination& destination,
                  const RatingsData& data);
void write_binary(const Communicator& comm, const Destination& destination, const Dataset& data);

/// Each rank gets an even share, in order.
RatingsData read_binary_ratings(const Source& source, const ReadOptions& options);

} // namespace talus::io
