#pragma once

#include "io/features/sample_layout.hpp"

#include <talus/io/dataset.hpp>

namespace talus::io {

/// Reads LIBSVM or delimited text. Each rank gets the lines that it parsed. Collective.
Samples read_text_samples(const Communicator& comm, const std::string& path,
                          const SampleOptions& options, Contents contents);

/// Dense, and in single precision. Collective.
Samples to_samples(const Communicator& comm, const Dataset& data);

} // namespace talus::io
