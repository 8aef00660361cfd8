#pragma once

#include "cli/command.hpp"

#include "io/output/record_output.hpp"

#include <talus/io/split.hpp>

namespace talus {
struct RingOptions;
}

// Options that several subcommands share.
namespace talus::app {

void add_read_options(Command command, ReadOptions& options);
/// Those of them that samples do not have too.
void add_pair_options(Command command, ReadOptions& options);
void add_sample_options(Command command, SampleOptions& options);
void add_dataset_options(Command command, DatasetOptions& options);
/// Those of `add_dataset_options`, and the choice of features.
void add_encoding_options(Command command, DatasetOptions& options);
void add_ring_options(Command command, RingOptions& options);
/// Alternatives to the option `test`.
void add_split_options(Command command, std::optional<Split>& split, Option test);
void add_patience(Command command, int& patience, const std::string& unit);

struct TableOutput {
  std::string path = "-";
  std::optional<io::TableFormat> chosen;

  io::TableFormat format() const;
};

void add_table_output(Command command, TableOutput& output);

} // namespace talus::app
