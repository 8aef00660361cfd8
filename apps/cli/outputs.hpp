#pragma once

#include <talus/io/files.hpp>
#include <talus/io/results.hpp>
#include <talus/train/input.hpp>

#include <cstdio>
#include <string>
#include <vector>

namespace talus::app {

/// A message or a note of the library's, with its options spelled as on the command line.
std::string with_flags(std::string_view text);

/// Prints a line from rank 0 to standard error, `with_flags`.
void say(const Context& context, const std::string& line);

/// One that has each message said.
Observer speaker(const Context& context);

struct TableOutput {
  std::string path = "-";
  std::optional<TableFormat> chosen;

  TableFormat format() const;
};

void add_table_output(OptionTable& table, TableOutput& output);

/// Prints a result from rank 0 to standard output. Collective.
void print(const Context& context, const std::string& text);

/// Throws an Error about `name` if that fails.
void write_now(std::FILE* file, const std::string& name, std::string_view text);

/// Ends every rank of the job. For a failure that the other ranks do not know of.
[[noreturn]] void abort_job(int status);

} // namespace talus::app
