#pragma once

#include "comm/communicator.hpp"

#include <talus/core/views.hpp>

#include <string>

namespace talus::io {

/// Whether `path` is a regular file of IDX or .npy, gzipped or not. Collective.
bool is_array_file(const Communicator& comm, const std::string& path);

/// This rank's even share of the rows of an array, with all further dimensions flattened.
/// If T is float, IDX bytes are scaled to [0, 1]. On this rank alone.
template <class T>
HostMatrix<T> read_array(const Communicator& comm, const std::string& path);

/// Throws unless a dense matrix of this size fits the node's memory.
void require_room(const std::string& path, std::int64_t rows, std::int64_t columns,
                  std::size_t element_bytes);

} // namespace talus::io
