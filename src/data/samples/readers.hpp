#pragma once

#include "data/samples/sample_table.hpp"
#include "data/schema/sample_columns.hpp"
#include "io/bytes/output_file.hpp"
#include "io/formats/source.hpp"

// All of it is collective, and gives each rank a consecutive part of the file.
namespace talus::data {

/// The whole way from a file to what training takes, in the precision that the `request` asks for.
SampleTable samples_in(const io::Source& source, SampleRequest request);

/// A file of labels in any format. All of its columns are labels.
SampleTable read_labels(const Communicator& comm, const std::string& path, const TextOptions& text,
                        Missing missing);

// The readers of the formats leave NaN where something is missing.

/// A sample in each row, whose columns are encoded as they are read. Text with more than plain
/// numbers takes a census first, to find the type of each column. `labels` may be null.
SampleTable read_table_samples(const io::Table& table, const SampleRequest& request,
                               const SampleTable* labels);

/// The training part of a folder of rashisht1/gradient_coding: 1.dat, 2.dat, ... or 1.npz, ...,
/// with label.dat. Its test part is test_data.dat or test_data.npz, with label_test.dat.
SampleTable read_partitions(const Communicator& comm, const std::string& folder);
std::optional<SampleTable> read_test_partition(const Communicator& comm, const std::string& folder);

// The tensor file that `talus convert` writes.
SampleTable read_binary_samples(const Communicator& comm, const std::string& path);
void write_binary(const Communicator& comm, const io::Destination& destination,
                  const Dataset& data);

/// Throws unless the set is consistent and has no weights, for which no format has a place.
void require_writable(const Communicator& comm, const Dataset& data);

} // namespace talus::data
