#pragma once

#include "io/ratings_data.hpp"

#include <talus/io/dataset.hpp>

// The tensor files that `talus convert` writes. All of it is collective.
namespace talus::detail {

/// "ratings" or "samples"; another word for another tensor file of Talus's; or else empty.
std::string binary_format_of(const Communicator& comm, const std::string& path);

// Each rank gets an even share, in order.
RatingsData read_binary_ratings(const Communicator& comm, const std::string& path);
Dataset read_binary_dataset(const Communicator& comm, const std::string& path);

} // namespace talus::detail
