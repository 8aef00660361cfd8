#pragma once

#include "io/text/text_file.hpp"

#include <talus/io/dataset.hpp>

namespace talus::io {

/// On this rank alone.
bool is_libsvm(const TextFile& file);

/// Each rank gets the lines that it parsed. `trained_from` is the first index of the training set,
/// if there is one; the file's options override it. The result's encoding has the one that was
/// used. Collective.
Dataset read_libsvm(const Communicator& comm, const TextFile& file,
                    std::optional<int> trained_from);

} // namespace talus::io
