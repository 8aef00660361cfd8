#pragma once

#include "command.hpp"

namespace talus {
struct DatasetOptions;
struct ReadOptions;
struct RingOptions;
struct SampleOptions;
} // namespace talus

// Options that several subcommands share.
namespace talus::app {

void add_read_options(Command command, ReadOptions& options);
void add_sample_options(Command command, SampleOptions& options);
void add_dataset_options(Command command, DatasetOptions& options);
/// Those of `add_dataset_options`, and the choice of features.
void add_encoding_options(Command command, DatasetOptions& options);
void add_ring_options(Command command, RingOptions& options);

} // namespace talus::app
