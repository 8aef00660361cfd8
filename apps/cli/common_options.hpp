#pragma once

#include "cli/command.hpp"

#include <talus/io/inspect.hpp>
#include <talus/io/results.hpp>
#include <talus/io/split.hpp>

namespace talus {
struct RingOptions;
}

// Options that several subcommands share.
namespace talus::app {

void add_read_options(Command command, ReadOptions& options);
void add_sample_options(Command command, SampleOptions& options);
/// Those of `add_sample_options`, and the choice of features.
void add_encoding_options(Command command, SampleOptions& options);
/// For the commands that take a file of any workload.
void add_any_options(Command command, AnyOptions& options);
void add_ring_options(Command command, RingOptions& options);
/// Alternatives to the option `test`.
void add_split_options(Command command, std::optional<Split>& split, Option test);
/// For ratings, after `add_split_options`.
void add_split_rule(Command command, std::optional<Split>& split, ReadOptions& reading,
                    Option test);
void add_patience(Command command, int& patience, double& validation_fraction,
                  const std::string& unit, const std::string& usual = "0: off");

struct TableOutput {
  std::string path = "-";
  std::optional<TableFormat> chosen;

  TableFormat format() const;
};

void add_table_output(Command command, TableOutput& output);

} // namespace talus::app
