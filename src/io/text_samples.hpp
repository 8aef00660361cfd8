#pragma once

#include "io/sample_table.hpp"

namespace talus::detail {

/// Reads LIBSVM or delimited text. Each rank gets the lines that it parsed. Collective.
Samples read_text_samples(const Communicator& comm, const std::string& path,
                          const SampleOptions& options, Contents contents);

} // namespace talus::detail
