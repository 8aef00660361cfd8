#pragma once

#include "comm/communicator.hpp"

#include <talus/io/samples.hpp>

namespace talus::detail {

/// What delimited text holds.
enum class Contents : std::uint8_t { features_and_label, features, labels };

/// Reads LIBSVM or delimited text. Each rank gets the lines that it parsed. Collective.
Samples read_text_samples(const Communicator& comm, const std::string& path,
                          const SampleOptions& options, Contents contents);

} // namespace talus::detail
