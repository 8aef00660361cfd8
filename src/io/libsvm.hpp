#pragma once

#include "io/text_file.hpp"

#include <talus/io/dataset.hpp>

namespace talus::detail {

/// On this rank alone.
bool is_libsvm(const TextFile& file);

/// Each rank gets the lines that it parsed. `to_value` reads a field, or throws a LineError.
/// Collective.
Dataset read_libsvm(const Communicator& comm, const TextFile& file,
                    double (*to_value)(std::string_view));

} // namespace talus::detail
