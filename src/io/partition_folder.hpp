#pragma once

#include "comm/communicator.hpp"

#include <talus/io/dataset.hpp>

// The folders of rashisht1/gradient_coding: 1.dat, 2.dat, ... or 1.npz, ..., with label.dat, and
// perhaps test_data.dat or test_data.npz with label_test.dat.
namespace talus::detail {

/// Whether `path` is a folder with 1.dat, 1.npz or label.dat. Collective.
bool is_partition_folder(const Communicator& comm, const std::string& path);

/// The training part. Ranks read whole files. Collective.
Dataset read_partitions(const Communicator& comm, const std::string& folder);

} // namespace talus::detail
