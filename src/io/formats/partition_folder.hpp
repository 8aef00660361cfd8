#pragma once

#include "io/features/table.hpp"

// The folders of rashisht1/gradient_coding: 1.dat, 2.dat, ... or 1.npz, ..., with label.dat, and
// perhaps test_data.dat or test_data.npz with label_test.dat.
namespace talus::io {

/// Nothing unless `folder` has a test part. Collective.
std::optional<Table> read_test_partition(const Communicator& comm, const std::string& folder);

} // namespace talus::io
