#pragma once

#include "comm/communicator.hpp"

#include <talus/io/dataset.hpp>

// The folders of rashisht1/gradient_coding: 1.dat, 2.dat, ... or 1.npz, ..., with label.dat, and
// perhaps test_data.dat or test_data.npz with label_test.dat.
namespace talus::io {

/// Whether `path` is a folder with 1.dat, 1.npz or label.dat. Collective.
bool is_partition_folder(const Communicator& comm, const std::string& path);

/// The training part. Ranks read whole files. Collective.
Dataset read_partitions(const Communicator& comm, const std::string& folder);

/// Writes `parts` partitions: .dat files if the features are dense, and .npz if sparse. The two
/// labels become -1 and 1. The folder must be new or empty, and appears whole or not at all.
void write_partitions(const Context& context, const std::string& folder, int parts,
                      const Dataset& train, const std::optional<Dataset>& test = std::nullopt);

} // namespace talus::io
